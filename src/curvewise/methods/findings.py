"""What a sampler's draws have in common, in plain words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from curvewise.inference.kernels.state import Chain
from curvewise.inference.sampler.catalogue import Kind
from curvewise.inference.sampler.harvest import drawn, drawn_terms, posterior_of, tallied
from curvewise.inference.sampler.run import Run, disagreement
from curvewise.inference.sampler.schedule import AGREEMENT
from curvewise.methods.interface import Result


def result_of(runs: Sequence[Run], kinds: Sequence[Kind], kept: NDArray[np.bool_]) -> Result:
    """`kept` marks the points that the chains saw."""
    chains = [run.chain for run in runs]
    findings = {}
    if not kept.all():
        findings["Copies"] = f"{np.sum(~kept)} rows repeat another exactly, and count once"
    if remarks := _noise(chains):
        findings["Scatter"] = "; ".join(remarks)
    if (distance := disagreement(runs)) > 2 * AGREEMENT:
        findings["Doubt"] = (
            f"two searches ended {distance:.1f} standard errors apart, so the data allow more "
            "than one reading; the band spans both"
        )
    outliers = kept.nonzero()[0][tallied(chains, "outlying") > 0.8]
    posterior = posterior_of(runs[0].model, chains)
    return Result(posterior, _model(chains, kinds), findings=findings, outliers=outliers)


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
        parts.append(
            "some curvature of no settled shape" if parts else "a trend of no settled shape"
        )
    typical = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "a constant"
    return f"an average of {smooth.size} likely curves; a typical one is {typical}"


def _noise(chains: Sequence[Chain]) -> list[str]:
    noise = drawn(chains, "noise")

    def usual(name: str) -> float:
        return float(np.median(noise[name]))

    remarks = []
    if usual("exponent") > 0:
        power = 1 - usual("exponent") if chains[0].prior.log_unit else usual("exponent")
        remarks.append(f"grows with the curve's height, to the power {power:.1f}")
    if np.mean(noise["trend"].any(axis=1)) > 0.7:
        remarks.append("changes along x")
    if usual("skew"):
        remarks.append(f"skewed, with the long tail {'above' if usual('skew') > 0 else 'below'}")
    if usual("log_rate") > np.log(0.08):
        remarks.append("heavy-tailed")
    if usual("correlation"):
        remarks.append(f"correlated between neighbours ({usual('correlation'):.2f})")
    return remarks
