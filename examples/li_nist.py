"""Figures 2 and 3 of Li (2018): NIST's Hahn1 and Gauss1."""

import matplotlib.pyplot as plt
from shared import rms, save, table

import curvewise as cw

sets = {name: table(f"nist/{name}.dat") for name in ("Hahn1", "Gauss1")}
figure, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, (name, data) in zip(axes, sets.items(), strict=True):
    fit = cw.fit(data["x"], data["y"], method="rbf")
    fit.plot(ax).set_title(name)
    print(f"{name}: {fit}, residual rms {rms(fit(data['x']) - data['y']):.4g}")
axes[0].set(xlabel="temperature (K)", ylabel="thermal expansion of copper")
axes[1].get_legend().remove()
save(figure, "li_nist.png")
