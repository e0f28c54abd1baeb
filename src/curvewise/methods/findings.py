"""What a sampler's draws have in common, in plain words."""

from collections.abc import Sequence

import numpy as np

from curvewise._base import Indices
from curvewise.inference.kernels.state import Chain
from curvewise.inference.sampler.catalogue import Kind
from curvewise.inference.sampler.harvest import drawn, drawn_terms, posterior_of, tallied
from curvewise.inference.sampler.run import Run, disagreement
from curvewise.inference.sampler.schedule import AGREEMENT
from curvewise.methods.interface import Result


def result_of(runs: Sequence[Run], kinds: Sequence[Kind]) -> Result:
    chains = [run.chain for run in runs]
    findings = {}
    if remarks := _noise(chains):
        findings["Scatter"] = "; ".join(remarks)
    if (distance := disagreement(runs)) > 2 * AGREEMENT:
        findings["Doubt"] = (
            f"two searches ended {distance:.1f} standard errors apart, so the data allow more "
            "than one reading; the band spans both"
        )
    posterior = posterior_of(runs[0].model, chains)
    return Result(posterior, _model(chains, kinds), findings=findings, outliers=_outliers(chains))


def _model(chains: Sequence[Chain], kinds: Sequence[Kind]) -> str:
    """The median number of terms of each sort."""
    owners, terms = drawn_terms(chains)
    smooth = drawn(chains, "smooth")["order"] > 0
    nouns = list(dict.fromkeys(kind.noun for kind in kinds))
    sorts = np.array([len(nouns)] + [nouns.index(kind.noun) for kind in kinds])[terms["kind"]]
    counts = np.zeros((len(nouns) + 1, smooth.size), int)
    np.add.at(counts, (sorts, owners), 1)
    usual = np.sort(counts[:-1], axis=1)[:, smooth.size // 2].tolist()
    parts = [
        f"{count} {noun}s" if count > 1 else f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
        for noun, count in zip(nouns, usual, strict=True)
        if count
    ]
    if smooth.mean() > 0.5:
        parts.append("a smooth background")
    elif np.median(counts[:-1].sum(axis=0) + smooth) > sum(usual):
        parts.append("some curvature of no settled shape" if parts else "a trend of no settled shape")
    typical = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "a constant"
    return f"an average of {smooth.size} likely curves; a typical one is {typical}"


def _noise(chains: Sequence[Chain]) -> list[str]:
    noise = drawn(chains, "noise")

    def usual(name: str) -> float:
        return float(np.median(noise[name]))

    remarks = []
    if usual("exponent") > 0:
        remarks.append(f"grows with the curve's height, to the power {usual('exponent'):.1f}")
    if np.mean(noise["trend"].any(axis=1)) > 0.7:
        remarks.append("changes along x")
    if usual("skew"):
        remarks.append(f"skewed, with the long tail {'above' if usual('skew') > 0 else 'below'}")
    if usual("log_rate") > np.log(0.08):
        remarks.append("heavy-tailed")
    if usual("correlation"):
        remarks.append(f"correlated between neighbours ({usual('correlation'):.2f})")
    return remarks


def _outliers(chains: Sequence[Chain]) -> Indices:
    return (tallied(chains, "outlying") > 0.8).nonzero()[0]
