"""Laying a photo over the reference.

Rows of a grid look alike, so nothing is searched for far from where it is expected. From the few points of a
seed the match grows outwards tile by tile, and each tile narrows the search for its neighbours.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.errors import MisfitError
from cifre.reader.forms import bending
from cifre.reader.forms.bending import Array, Basis, Warp
from cifre.reader.forms.printing import Print, resized
from cifre.reader.forms.reference import Reference
from cifre.reader.forms.seeds import Seed, Seeder
from cifre.reader.forms.verdict import Verdict, judge
from cifre.reader.ink import Darkness
from cifre.reader.recogniser import Grey

# Lengths are in working pixels. Tiles are compared at half that size.
TILE = 48
NARROWEST_SEARCH, WIDEST_SEARCH = 4, 24
SURE_ENOUGH = 3.0  # a tile is sought once its place is known this well
FEWEST_A_ROUND = 0.06  # of the tiles: so many are sought in each round, however unsure
LIKENESS = 0.35  # the least correlation of a tile that is found
TILE_ERROR, SEED_ERROR = 0.6, 2.0
BLANK_TILE = 0.04  # of the edges in a busy tile: one with less shows nothing to match
ONE_WAY = 0.12  # of a tile's edges one way: with less the other way, it is a rule that may slide
HOPELESS = 0.3  # of the tiles sought: a seed that finds fewer was wrong


class Aligner:
    def __init__(self, reference: Reference) -> None:
        self.reference, self._seeder = reference, Seeder(reference)
        height, width = reference.grey.shape
        self._frame = 0, 0, width, height
        self._basis = Basis(width, height)
        self._mesh = bending.mesh(width, height)
        self._mesh_shapes = self._basis.at(self._mesh.reshape(-1, 2)).astype(np.float32)
        self._ink = _halved(reference.ink)
        self._corners, self._precisions = _tiles(self._ink)
        self._shapes = self._basis.at(2.0 * self._corners + TILE / 2)

    def align(self, grey: Grey) -> tuple[Warp, Verdict]:
        """The first placing that passes for this form. Failing that, `MisfitError` tells of the nearest."""
        verdicts = []
        for seed in self._seeder.seeds(grey):
            if (warp := self._grow(grey, seed)) is not None:
                verdicts.append(verdict := judge(self.reference, grey, warp))
                if not verdict.fault:
                    return warp, verdict
        nearest = max(verdicts, key=lambda verdict: verdict.score, default=None)
        raise MisfitError(nearest.fault if nearest else "none of the form's print was found")

    def _grow(self, grey: Grey, seed: Seed) -> Warp | None:
        there = cv2.perspectiveTransform(seed.there[None] + 0.5, np.linalg.pinv(seed.view))[0]
        count, tiles = len(there), len(self._corners)
        shapes = np.vstack([self._basis.at(seed.here + 0.5), self._shapes])
        shifts = np.vstack([there - seed.here - 0.5, np.zeros((tiles, 2))])
        precisions = np.vstack([np.tile(np.eye(2) / SEED_ERROR**2, (count, 1, 1)), self._precisions])
        trust = np.concatenate([np.ones(count), np.zeros(tiles)])

        def refit() -> tuple[Array, Array]:
            used = trust > 0
            weights, covariance, trust[used] = bending.fit(
                shapes[used], shifts[used], precisions[used], trust[used]
            )
            return weights, bending.spread(self._shapes, covariance)

        weights, doubt = refit()
        reduction = 1 / max(self._warp(seed, np.zeros_like(weights)).scale, max(grey.shape) / 3000)
        ink = _halved(Print.of(resized(grey, reduction)).darkness)

        def seek(chosen: NDArray[np.intp]) -> None:
            flat = self._warp(seed, weights).flatten(ink, self._frame, 0.5, reduction / 2)
            flat = np.pad(flat, WIDEST_SEARCH // 2)
            for tile, expected in zip(chosen, self._shapes[chosen] @ weights.T, strict=True):
                shift = self._find(tile, flat, doubt[tile])
                trust[count + tile] = shift is not None
                shifts[count + tile] = expected + (0 if shift is None else shift)

        waiting = np.ones(tiles, bool)
        while waiting.any():
            # Only the doubt across a rule matters to it.
            risk = np.sqrt(np.einsum("nii,ni->n", self._precisions, doubt**2) * TILE_ERROR**2)
            fewest = np.sort(risk[waiting])[: round(FEWEST_A_ROUND * tiles) + 1][-1]
            chosen = np.flatnonzero(waiting & (risk <= max(SURE_ENOUGH, fewest)))
            seek(chosen)
            waiting[chosen] = False
            weights, doubt = refit()
            if (~waiting).mean() > 0.2 and trust[count:][~waiting].mean() < HOPELESS:
                return None
        seek(np.arange(tiles))
        return self._warp(seed, refit()[0])

    def _warp(self, seed: Seed, weights: Array) -> Warp:
        moved = self._mesh + (self._mesh_shapes @ weights.T.astype(np.float32)).reshape(self._mesh.shape)
        return Warp(cv2.perspectiveTransform(moved, seed.view).astype(np.float32))

    def _find(self, tile: int, flat: NDArray[np.float32], doubt: Array) -> Array | None:
        """How far a tile lies from where it was expected. Of two places as good, the nearer wins."""
        x, y = self._corners[tile]
        side, margin = TILE // 2, WIDEST_SEARCH // 2
        rx, ry = (min(max(round(1.5 * d), NARROWEST_SEARCH // 2) + 1, margin) for d in doubt)
        window = flat[y + margin - ry : y + margin + side + ry, x + margin - rx : x + margin + side + rx]
        likeness = cv2.matchTemplate(window, self._ink[y : y + side, x : x + side], cv2.TM_CCOEFF_NORMED)
        distance = np.square(np.arange(-ry, ry + 1) / ry)[:, None] + np.square(np.arange(-rx, rx + 1) / rx)
        row, column = divmod(int((likeness - 0.15 * distance)[1:-1, 1:-1].argmax()), 2 * rx - 1)
        near = likeness[row : row + 3, column : column + 3]
        if near[1, 1] < LIKENESS:
            return None
        return 2 * np.array([column + 1 - rx + _summit(*near[1]), row + 1 - ry + _summit(*near[:, 1])])


def _summit(before: float, at: float, after: float) -> float:
    """Where the parabola through three neighbours peaks."""
    return min(max((after - before) / max(2 * (2 * at - before - after), 0.05), -1), 1)


def _halved(darkness: Darkness) -> NDArray[np.float32]:
    """The root brings faint rules nearer to bold writing."""
    half = cv2.resize(np.sqrt(darkness, dtype=np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(half, (0, 0), 0.7)


def _tiles(ink: NDArray[np.float32]) -> tuple[NDArray[np.intp], Array]:
    """The top left corners of the tiles with print, and how precisely each can be placed either way."""
    side = TILE // 2
    ys, xs = (np.arange(0, length - side, side * 3 // 4) for length in ink.shape)
    corners = np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2)
    slopes = np.stack(np.gradient(ink)[::-1])
    windows = [slopes[:, y + 2 : y + side - 2, x + 2 : x + side - 2].reshape(2, -1) for x, y in corners]
    edges, directions = np.linalg.eigh(np.reshape([window @ window.T for window in windows], (-1, 2, 2)))
    kept = edges[:, 1] > BLANK_TILE * np.percentile(edges[:, 1], 97)
    is_fixed = edges[kept] > ONE_WAY * edges[kept, 1:]
    precisions = np.einsum("nik,nk,njk->nij", directions[kept], is_fixed / TILE_ERROR**2, directions[kept])
    return corners[kept], precisions
