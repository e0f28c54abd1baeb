"""Figure 4 of Li (2018), and the two it leaves out: oxygen ions stopping in C, Si and Au."""

import matplotlib.pyplot as plt
import numpy as np
from shared import rms, save, table

import curvewise as cw

sets = {target: table(f"stopping/O_in_{target}.csv") for target in ("C", "Si", "Au")}
figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
for ax, (target, data) in zip(axes, sets.items(), strict=True):
    energy, stopping = data[0], data[1]
    fit = cw.fit(energy, stopping, method="rbf", xscale="log")
    fit.plot(ax).get_legend().remove()
    ax.set(title=f"O in {target}", xlabel="energy (MeV/u)", ylabel="stopping (MeV cm²/mg)")
    residuals = fit(energy) - stopping
    print(
        f"{target}: {fit}, residual rms {rms(residuals):.3f}, "
        f"median {np.median(np.abs(residuals / stopping)):.1%}"
    )
save(figure, "li_stopping.png")
