"""Laying a photo over the reference.

Rows of a grid look alike, so nothing is searched for far from where it is expected. From the few points of a
seed the match grows outwards tile by tile, and each tile narrows the search for its neighbours.
"""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from cifre.errors import MisfitError
from cifre.reader.forms import bending
from cifre.reader.forms.bending import Array, Basis, Warp
from cifre.reader.forms.blas import one_blas_thread
from cifre.reader.forms.printing import Print, resized
from cifre.reader.forms.reference import Reference
from cifre.reader.forms.seeds import Seed, Seeder
from cifre.reader.forms.verdict import Verdict, judge
from cifre.reader.ink.light import Darkness
from cifre.reader.recognition.recogniser import Grey

# Lengths are in working pixels. Tiles are compared at half that size.
TILE = 48
NARROWEST_SEARCH, WIDEST_SEARCH = 4, 24
SURE_ENOUGH = 3.0  # a tile is sought once its place is known this well
FEWEST_A_ROUND = 0.06  # of the tiles: so many are sought in each round, however unsure
LIKENESS = 0.3  # the least correlation of a tile that is found
WIDE_LIKENESS = 0.3  # and what the widest search adds to that, as it meets more handwriting
TILE_ERROR, SEED_ERROR = 0.6, 2.0
BLANK_TILE = 0.04  # of the ink in a busy tile: one with less shows nothing to match
ONE_WAY = 0.12  # of a tile's edges one way: with less the other way, it is a rule that may slide
SHARP = 0.35  # of the sharpness with which a tile matches itself: a blunter peak fixes nothing
FAR_OFF = 0.15  # the correlation that a match at the edge of the search must be better by
FAIR_TRIAL = 0.15  # of the tiles: so many tell whether a seed is right, and show the perspective
MENDINGS = (2, 4)  # the added doubt of further searches for missed tiles, as creases are sharp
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
        self.corners, self.sharpness = _tiles(self.ink)
        self.middles = 2.0 * self.corners + TILE / 2
        self.shapes = self.basis.at(self.middles)

    def find(self, tile: int, flat: NDArray[np.float32], doubt: Array) -> tuple[float, float]:
        """How far a tile lies from where it was expected, in x and y. Of two places as good, the nearer wins.

        A direction in which the match could slide, as along a rule, gives NaN.
        """
        x, y = self.corners[tile]
        side, margin = TILE // 2, WIDEST_SEARCH // 2
        rx, ry = (min(max(round(1.5 * d), NARROWEST_SEARCH // 2) + 1, margin) for d in doubt.tolist())
        window = flat[y + margin - ry : y + margin + side + ry, x + margin - rx : x + margin + side + rx]
        likeness = cv2.matchTemplate(window, self.ink[y : y + side, x : x + side], cv2.TM_CCOEFF_NORMED)
        row, column = divmod(int((likeness[1:-1, 1:-1] - _remoteness(rx, ry)).argmax()), 2 * rx - 1)
        near = likeness[row : row + 3, column : column + 3].tolist()
        if near[1][1] < LIKENESS + WIDE_LIKENESS * max(rx, ry) / margin:
            return math.nan, math.nan
        across, down = map(_summit, (near[1], [line[1] for line in near]), self.sharpness[tile].tolist())
        return 2 * (column + 1 - rx + across), 2 * (row + 1 - ry + down)


class _Growth:
    """The match that grows from one seed. Its points are the tiles, and after them the seed's own."""

    def __init__(self, tiles: Tiles, grey: Grey, seed: Seed) -> None:
        self.tiles, self.view = tiles, seed.view
        self.here = np.vstack([tiles.middles, seed.here + 0.5])
        self.there = np.vstack([tiles.middles, seed.there + 0.5])
        self.shapes = np.vstack([tiles.shapes, tiles.basis.at(seed.here + 0.5)])
        self.precisions = np.vstack([np.zeros_like(tiles.middles), np.full_like(seed.here, SEED_ERROR**-2)])
        self.trust = np.ones(len(self.here))
        self._refit()
        self._take_out_perspective()
        self._refit()
        self.reduction = 1 / max(Warp(_moved(tiles.mesh, self.view)).scale, max(grey.shape) / LARGEST_PHOTO)
        self.ink = _halved(Print.of(resized(grey, self.reduction)).darkness)

    @property
    def warp(self) -> Warp:
        shifts = self.tiles.mesh_shapes @ self.weights.T.astype(np.float32)
        return Warp(_moved(self.tiles.mesh + shifts.reshape(self.tiles.mesh.shape), self.view))

    def grow(self) -> bool:
        """Seek every tile, the surest first, and say whether enough were found to go on with."""
        is_fixed = np.isfinite(self.tiles.sharpness)
        waiting = np.ones(count := len(is_fixed), bool)
        while waiting.any():
            risk = (self.doubt * is_fixed).max(axis=1)  # only the doubt across a rule matters to it
            fewest = np.sort(risk[waiting])[: round(FEWEST_A_ROUND * count) + 1][-1]
            chosen = waiting & (risk <= max(SURE_ENOUGH, fewest))
            waiting &= ~chosen
            self._seek(np.flatnonzero(chosen))
            if (~waiting).mean() > FAIR_TRIAL and self._found[~waiting].any(axis=1).mean() < HOPELESS:
                return False
        for doubt in MENDINGS:
            self._seek(np.flatnonzero((is_fixed & ~self._found).any(axis=1)), doubt)
        self._seek(np.arange(count))
        return True

    @property
    def _found(self) -> NDArray[np.bool_]:
        """(tiles, 2): whether each is known in x and in y."""
        return (self.precisions * (self.trust[:, None] > 0.5) > 0)[: len(self.doubt)]

    def _seek(self, chosen: NDArray[np.intp], more_doubt: float = 0) -> None:
        if not len(chosen):
            return
        flat = self.warp.flatten(self.ink, self.tiles.frame, 0.5, self.reduction / 2)
        flat = np.pad(flat, WIDEST_SEARCH // 2)
        shifts = np.array([self.tiles.find(tile, flat, self.doubt[tile] + more_doubt) for tile in chosen])
        self.there[chosen] = _moved(self._expected(chosen) + np.nan_to_num(shifts), self.view)
        self.precisions[chosen], self.trust[chosen] = np.isfinite(shifts) / TILE_ERROR**2, 1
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
        used = self.precisions.any(axis=1)
        shifts = _moved(self.there[used], np.linalg.pinv(self.view)) - self.here[used]
        self.weights, covariance, self.trust[used] = bending.fit(
            self.shapes[used], shifts, self.precisions[used], self.trust[used]
        )
        self.doubt = bending.spread(self.tiles.shapes, covariance)


class Aligner:
    def __init__(self, reference: Reference) -> None:
        self.reference, self._seeder, self._tiles = reference, Seeder(reference), Tiles(reference)

    @one_blas_thread()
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


def _summit(neighbours: list[float], sharpness: float) -> float:
    """Where the parabola through three likenesses peaks, or NaN if the peak is blunt or not among them."""
    before, at, after = neighbours
    bend = 2 * at - before - after
    return (
        (after - before) / (2 * bend)
        if bend > max(SHARP * sharpness * at, abs(after - before) / 2)
        else math.nan
    )


def _halved(darkness: Darkness) -> NDArray[np.float32]:
    """The root brings faint rules nearer to bold writing."""
    half = cv2.resize(np.sqrt(darkness, dtype=np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(half, (0, 0), 0.7)


def _tiles(ink: NDArray[np.float32]) -> tuple[NDArray[np.intp], Array]:
    """The top left corners of the tiles with print, and how sharply each matches itself in x and in y.

    Along a rule the sharpness is infinite, which no match reaches.
    """
    side = TILE // 2
    ys, xs = (np.arange(0, length - side, side * 3 // 4) for length in ink.shape)
    corners = np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2)
    tiles = np.reshape([ink[y : y + side, x : x + side] for x, y in corners], (-1, side, side))
    edges = np.transpose([np.square(np.diff(tiles, axis=axis)).mean(axis=(1, 2)) for axis in (2, 1)])
    inner = np.square(tiles[:, 2:-2, 2:-2]).mean(axis=(1, 2))
    kept = inner > BLANK_TILE * np.percentile(inner, 97)
    sharpness = edges[kept] / tiles[kept].var(axis=(1, 2))[:, None].clip(1e-6)
    return corners[kept], np.where(
        sharpness > ONE_WAY * sharpness.max(axis=1, keepdims=True), sharpness, np.inf
    )
