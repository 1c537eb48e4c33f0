"""Laying a photo over the reference.

Rows of a grid look alike, so nothing is searched for far from where it is expected. From the few points of a
seed the match grows outwards tile by tile, and each tile narrows the search for its neighbours.
"""

from functools import cache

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
FAR_OFF = 0.15  # the correlation that a match at the edge of the search must be better by
FAIR_TRIAL = 0.15  # of the tiles: so many tell whether a seed is right, and show the perspective
MENDINGS = 2  # further searches for the tiles that were missed
LARGEST_PHOTO = 3000  # a wrong seed may not enlarge the photo beyond this
HOPELESS = 0.3  # of the tiles sought: a seed that finds fewer was wrong


class Tiles:
    """The reference at half size, cut into the squares that hold print."""

    def __init__(self, reference: Reference) -> None:
        height, width = reference.grey.shape
        self.frame, self.basis = (0, 0, width, height), Basis(width, height)
        self.mesh = bending.mesh(width, height)
        self.mesh_shapes = self.basis.at(self.mesh.reshape(-1, 2)).astype(np.float32)
        self.ink = _halved(reference.ink)
        self.corners, self.precisions = _tiles(self.ink)
        self.middles = 2.0 * self.corners + TILE / 2
        self.shapes = self.basis.at(self.middles)

    def find(self, tile: int, flat: NDArray[np.float32], doubt: Array) -> Array | None:
        """How far a tile lies from where it was expected. Of two places as good, the nearer wins."""
        x, y = self.corners[tile]
        side, margin = TILE // 2, WIDEST_SEARCH // 2
        rx, ry = (min(max(round(1.5 * d), NARROWEST_SEARCH // 2) + 1, margin) for d in doubt.tolist())
        window = flat[y + margin - ry : y + margin + side + ry, x + margin - rx : x + margin + side + rx]
        likeness = cv2.matchTemplate(window, self.ink[y : y + side, x : x + side], cv2.TM_CCOEFF_NORMED)
        row, column = divmod(int((likeness[1:-1, 1:-1] - _remoteness(rx, ry)).argmax()), 2 * rx - 1)
        near = likeness[row : row + 3, column : column + 3].tolist()
        if near[1][1] < LIKENESS:
            return None
        across, down = _summit(*near[1]), _summit(*(line[1] for line in near))
        return 2 * np.array([column + 1 - rx + across, row + 1 - ry + down])


class _Growth:
    """The match that grows from one seed. Its points are the tiles, and after them the seed's own."""

    def __init__(self, tiles: Tiles, grey: Grey, seed: Seed) -> None:
        self.tiles, self.view = tiles, seed.view
        self.here = np.vstack([tiles.middles, seed.here + 0.5])
        self.there = np.vstack([tiles.middles, seed.there + 0.5])
        self.shapes = np.vstack([tiles.shapes, tiles.basis.at(seed.here + 0.5)])
        self.precisions = np.vstack([tiles.precisions, [np.eye(2) / SEED_ERROR**2] * len(seed.here)])
        self.trust = np.concatenate([np.zeros(len(tiles.middles)), np.ones(len(seed.here))])
        self._refit()
        self.reduction = 1 / max(Warp(_moved(tiles.mesh, seed.view)).scale, max(grey.shape) / LARGEST_PHOTO)
        self.ink = _halved(Print.of(resized(grey, self.reduction)).darkness)

    @property
    def warp(self) -> Warp:
        shifts = self.tiles.mesh_shapes @ self.weights.T.astype(np.float32)
        return Warp(_moved(self.tiles.mesh + shifts.reshape(self.tiles.mesh.shape), self.view))

    def grow(self) -> bool:
        """Seek every tile, the surest first, and say whether enough were found to go on with."""
        waiting = np.ones(count := len(self.tiles.middles), bool)
        while waiting.any():
            # Only the doubt across a rule matters to it.
            risk = TILE_ERROR * np.sqrt(np.einsum("nii,ni->n", self.tiles.precisions, self.doubt**2))
            fewest = np.sort(risk[waiting])[: round(FEWEST_A_ROUND * count) + 1][-1]
            chosen = np.flatnonzero(waiting & (risk <= max(SURE_ENOUGH, fewest)))
            self._seek(chosen)
            waiting[chosen] = False
            if (~waiting).mean() > FAIR_TRIAL and self.trust[:count][~waiting].mean() < HOPELESS:
                return False
        self._seek(np.arange(count))
        for _ in range(MENDINGS):
            self._seek(np.flatnonzero(self.trust[:count] < 0.5))
        return True

    def _seek(self, chosen: NDArray[np.intp]) -> None:
        if not len(chosen):
            return
        flat = np.pad(
            self.warp.flatten(self.ink, self.tiles.frame, 0.5, self.reduction / 2), WIDEST_SEARCH // 2
        )
        shifts = [self.tiles.find(tile, flat, self.doubt[tile]) for tile in chosen]
        self.trust[chosen] = [shift is not None for shift in shifts]
        places = self._expected(chosen) + [np.zeros(2) if shift is None else shift for shift in shifts]
        self.there[chosen] = _moved(places, self.view)
        self._take_out_perspective()
        self._refit()

    def _expected(self, tiles: NDArray[np.intp]) -> Array:
        return self.here[tiles] + self.shapes[tiles] @ self.weights.T

    def _take_out_perspective(self) -> None:
        """Refit the homography to the part that is known. It foresees the rest better than polynomials do."""
        known = np.flatnonzero(self.doubt.max(axis=1) < WIDEST_SEARCH / 2)
        if (
            len(known) > FAIR_TRIAL * len(self.doubt)
            and np.linalg.eigvalsh(np.cov(self.here[known].T))[0] > TILE**2
        ):
            view = cv2.findHomography(self.here[known], _moved(self._expected(known), self.view))[0]
            self.view = self.view if view is None else view

    def _refit(self) -> None:
        used = self.trust > 0
        shifts = _moved(self.there[used], np.linalg.pinv(self.view)) - self.here[used]
        self.weights, covariance, self.trust[used] = bending.fit(
            self.shapes[used], shifts, self.precisions[used], self.trust[used]
        )
        self.doubt = bending.spread(self.tiles.shapes, covariance)


class Aligner:
    def __init__(self, reference: Reference) -> None:
        self.reference, self._seeder, self._tiles = reference, Seeder(reference), Tiles(reference)

    def align(self, grey: Grey) -> tuple[Warp, Verdict]:
        """The first placing that passes for this form. Failing that, `MisfitError` tells of the nearest."""
        verdicts = []
        for seed in self._seeder.seeds(grey):
            if (growth := _Growth(self._tiles, grey, seed)).grow():
                verdicts.append(verdict := judge(self.reference, grey, warp := growth.warp))
                if not verdict.fault:
                    return warp, verdict
        nearest = max(verdicts, key=lambda verdict: verdict.score, default=None)
        raise MisfitError(nearest.fault if nearest else "none of the form's print was found")


def _moved(points: np.ndarray, view: Array) -> NDArray[np.float32]:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), view).reshape(points.shape).astype(np.float32)


@cache
def _remoteness(rx: int, ry: int) -> Array:
    """What each place in a search gives up for lying away from its middle."""
    return FAR_OFF * (np.square(np.arange(1 - ry, ry) / ry)[:, None] + np.square(np.arange(1 - rx, rx) / rx))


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
