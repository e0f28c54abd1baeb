"""Many points, condensed to a few rows that give any smooth basis the same likelihood.

Within a narrow panel a smooth function is the polynomial through its values at the panel's
Chebyshev nodes, so Φ = L·Φ(nodes). The QR factor of [L lever v] then stands for the panel's
points, whatever the basis. Each group has panels of its own, so systematic errors carry over.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from curvewise._types import Array
from curvewise.basis.shapes import constant, gaussian, line
from curvewise.basis.terms import Features, Terms
from curvewise.models.linear.algebra import triangle_of
from curvewise.models.linear.group_effects import Whitening

_PANELS = 160  # so that RBF's finest basis, of 150 Gaussians, suits them
_NODES = chebyshev.chebpts1(14)  # these follow a Gaussian as narrow as a panel to about 10⁻¹⁴
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _NODES.size - 1))
_LEAST_GAIN = 4  # in the number of rows


@dataclass(frozen=True)
class CondensedPoints:
    nodes: Array  # (cells, nodes), where a cell is one group's points in one panel
    factors: Array  # (cells, nodes + 2, nodes + 2)
    whitening: Whitening  # of the factors' rows

    @staticmethod
    def suit(features: Features, u: Array, groups: int) -> bool:
        """Whether these are Gaussians no narrower than a panel, and there is much to gain."""
        rows = _PANELS * groups * (_NODES.size + 2)
        if u.size < _LEAST_GAIN * rows or not isinstance(features, Terms):
            return False
        smooth = {shape for shape, _ in features.runs()} - {constant, line} == {gaussian}
        return smooth and bool(np.abs(features.parameters[:, 1]).min() >= np.ptp(u) / _PANELS > 0)

    @classmethod
    def of(cls, u: Array, v: Array, whitening: Whitening) -> Self:
        low, length = u.min(), np.ptp(u) / _PANELS
        positions = (u - low) / length
        panels = np.minimum(positions.astype(np.intp), _PANELS - 1)
        keys = whitening.groups * _PANELS + panels
        order = keys.argsort(kind="stable")
        cells, starts = np.unique(keys[order], return_index=True)
        polynomials = chebyshev.chebvander(2 * (positions - panels) - 1, _NODES.size - 1)
        parts = polynomials, whitening.lever, v
        blocks = (
            np.column_stack([part[own] for part in parts]) / whitening.sds[own, None]
            for own in np.split(order, starts[1:])
        )
        factors = np.array([triangle_of(block) for block in blocks])
        factors[..., :-2] = factors[..., :-2] @ _TO_COEFFICIENTS
        levers, groups = factors[..., -2].ravel(), (cells // _PANELS).repeat(factors.shape[1])
        nodes = low + length * (cells[:, None] % _PANELS + (_NODES + 1) / 2)
        ones = np.ones(levers.size)
        return cls(nodes, factors, Whitening(ones, groups, levers, whitening.variances))

    def triangle(self, features: Features) -> Array:
        """R of the QR factorisation of the whitened [Φ v]."""
        at_nodes = features(self.nodes.ravel()).T.reshape(*self.nodes.shape, -1)
        rows = np.concatenate([self.factors[..., :-2] @ at_nodes, self.factors[..., -1:]], axis=-1)
        return triangle_of(self.whitening(rows.reshape(-1, rows.shape[-1])))
