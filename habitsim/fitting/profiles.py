"""Profile intervals: the values of a parameter at which some setting of the others fits nearly as well as the best."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from habitsim.fitting.search import LogP, climb, heights_at, peaks_from, shape
from habitsim.fitting.space import Space

DROP = 1.92  # in log likelihood, at the edge of a 95% interval
EDGE = (2 * DROP) ** 0.5  # the same as a *depth*, which is linear in the parameter where the likelihood is normal
WIDE = 0.8  # an interval that covers more of a parameter's typical range than this leaves it unidentified
WORTH_A_LOOK = 8  # a point that is at most this much worse before the others are refitted may be as good after
TOLERANCE, SLACK = 0.06, 0.15  # of a smooth model's climbs, and of its limits' depths
Climber = Callable[..., tuple[np.ndarray, np.ndarray]]  # as `climb`, from starts, their owners and pinned axes


class Profile(NamedTuple):
    """For each owner."""

    limits: np.ndarray  # owner x (low, high) x axis, as shares
    height: np.ndarray  # the highest that was met on the way
    point: np.ndarray

    @classmethod
    def at(cls, heights: np.ndarray, points: np.ndarray) -> Profile:
        return cls(np.stack([points, points], axis=1), heights.copy(), points.copy())

    def meet(self, owners: np.ndarray, heights: np.ndarray, points: np.ndarray) -> None:
        order = np.argsort(heights, kind="stable")
        higher = order[heights[order] > self.height[owners[order]]]
        self.height[owners[higher]], self.point[owners[higher]] = heights[higher], points[higher]


def walk_out(
    climber: Climber,
    found: Profile,
    tops: np.ndarray,
    heights: np.ndarray,
    starts: np.ndarray,
    walks: np.ndarray,
    strides: np.ndarray,
    slack: float,
) -> np.ndarray:
    """Go along axes until the best that the others can do is `DROP` below the owner's top, to within `slack` in depth.

    Each of the `walks` is an owner, a way (0 for down, 1 for up) and an axis. It has a start at some height, and a
    first stride. What they meet is added to `found`. The last good point of each is returned.
    """
    (owners, ways, axes), size = walks.T, starts.shape[1]
    pinned, bound, top = np.eye(size, dtype=bool)[axes], ways.astype(float), tops[owners]
    inside, inside_depth = starts.copy(), np.sqrt(2 * np.maximum(top - heights, 0))
    outside, outside_depth = starts.copy(), np.full(len(walks), np.inf)
    stride, limit, settled = strides * (2 * bound - 1)[:, None], starts[pinned], starts[pinned] == bound
    found.meet(owners, heights, starts)
    for _ in range(round(2.4 / slack)):
        if not len(active := np.flatnonzero(~settled)):
            break
        near, bracketed, pins = inside[active], np.isfinite(outside_depth[active]), pinned[active]
        part = ((EDGE - inside_depth[active]) / (outside_depth[active] - inside_depth[active])).clip(0.15, 0.9)
        step = np.where(bracketed[:, None], part[:, None] * (outside[active] - near), stride[active])
        room = np.minimum((bound[active] - near[pins]) / step[pins], 1)
        trials = (near + room[:, None] * step).clip(0, 1)
        trials[pins] = np.where(room < 1, bound[active], trials[pins])
        reached, points = climber(trials, owners[active], pins)
        found.meet(owners[active], reached, points)
        depth, within = np.sqrt(2 * np.maximum(top[active] - reached, 0)), reached >= top[active] - DROP
        further = (EDGE - depth) / np.maximum(depth - inside_depth[active], 1e-9)
        stride[active] = (points - near) * further.clip(0.15, 3)[:, None]
        inside[active[within]], inside_depth[active[within]] = points[within], depth[within]
        outside[active[~within]], outside_depth[active[~within]] = points[~within], depth[~within]
        low, high, closed = inside[pinned], outside[pinned], np.isfinite(outside_depth)
        settled[active] = (abs(depth - EDGE) < slack) & (closed[active] | (further < 0.15))
        between = low + (high - low) * (EDGE - inside_depth) / (outside_depth - inside_depth)
        ahead = (points[pins] + (points - near)[pins] * further.clip(0, 1)).clip(0, 1)
        # A walk that runs out of rounds gives the wider limit.
        limit[active] = np.where(
            settled[active], np.where(closed[active], between[active], ahead), np.where(closed, high, bound)[active]
        )
        settled |= (low == bound) | (closed & (abs(high - low) < 1e-6))
    for way, extreme in enumerate((np.minimum, np.maximum)):
        extreme.at(found.limits[:, way], owners, inside)
        extreme.at(found.limits[:, way], (owners, axes), limit)
    return inside


def smooth_profile(
    log_p: LogP, space: Space, owners: np.ndarray, tops: np.ndarray, heights: np.ndarray, peaks: np.ndarray
) -> Profile:
    """From owner x start of `heights` and `peaks`.

    Each limit is sought from the highest peak, and from whichever other good one is furthest that way.
    """
    (count, _, size), first, eye = peaks.shape, heights.argmax(axis=1), np.eye(len(space))
    found = Profile.at(heights.max(axis=1), best := peaks[np.arange(count), first])
    walks = np.array([*np.ndindex(count, 2, size)])
    is_good = (heights >= np.minimum(tops - DROP, heights.max(axis=1))[:, None])[walks[:, 0]]
    furthest = np.where(is_good, peaks[walks[:, 0], :, walks[:, 2]] * (2 * walks[:, [1]] - 1), -np.inf).argmax(axis=1)
    apart = abs(peaks[walks[:, 0], furthest] - best[walks[:, 0]]).max(axis=1) > 0.1
    walks, origins = np.vstack([walks, walks[apart]]), np.append(first[walks[:, 0]], furthest[apart])
    used, origin = np.unique(walks[:, 0] * peaks.shape[1] + origins, return_inverse=True)
    points, whose = peaks.reshape(-1, size)[used], owners[used // peaks.shape[1]]
    information = shape(log_p, space, points, whose, log_p(points, whose), points > -1)[1]
    ridge = 10 + 1e-13 * information.max(axis=(1, 2), keepdims=True) + 100 * ((points <= 0) | (points >= 1))[:, :, None]
    covariance = np.linalg.inv(information + eye * ridge)
    strides = EDGE * covariance / np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))[:, :, None]

    def climber(starts: np.ndarray, places: np.ndarray, pinned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return climb(log_p, space, starts, owners[places], TOLERANCE, pinned)

    starts, strides = (heights.ravel()[used][origin], points[origin]), strides[origin, walks[:, 2]]
    ends = walk_out(climber, found, tops, *starts, walks, strides, SLACK)[: count * 2 * size].reshape(count, -1, size)
    # The walks followed one ridge. Another may reach further, or rise again at a bound: try from where the rest ended.
    if len(open_ := np.argwhere(found.limits != [[0], [1]])):
        (places, ways, axes), others = open_.T, np.concatenate([ends, peaks], axis=1)
        pinned, own = eye[axes] > 0, ends[places, ways * size + axes]
        tries = np.where(pinned[:, None], found.limits[places, ways, axes][:, None, None], others[places])
        promise, is_far = np.full(tries.shape[:2], -np.inf), abs(tries - own[:, None]).max(axis=2) >= 0.3
        if is_far.any():
            promise[is_far] = heights_at(log_p, space, tries[is_far], owners[places][is_far.nonzero()[0]])
        at_bounds, walks = np.where(pinned, ways[:, None], own), np.vstack([open_, open_])
        points = np.vstack([tries[np.arange(len(axes)), promise.argmax(axis=1)], at_bounds])
        hopes = np.append(promise.max(axis=1), heights_at(log_p, space, at_bounds, owners[places]))
        if len(walks := walks[hopeful := hopes > tops[walks[:, 0]] - WORTH_A_LOOK]):
            reached, points = climber(points[hopeful], walks[:, 0], pinned := eye[walks[:, 2]] > 0)
            if (fits := reached >= tops[walks[:, 0]] - DROP + 0.1 * (points[pinned] != walks[:, 1])).any():
                walk_out(climber, found, tops, reached[fits], points[fits], walks[fits], pinned[fits] * 0.03, SLACK)
    return found


def summits(log_p: LogP, space: Space, count: int, starts: int, with_limits: bool) -> Profile:
    """The best point of each of `count` owners, and its limits. A walk that finds a higher peak starts again there."""
    waiting = np.arange(count)
    heights, peaks = peaks_from(log_p, space, space.starts(starts if len(space) else 1), waiting)
    found = Profile.at(heights.max(axis=1), peaks[waiting, heights.argmax(axis=1)])
    heights, peaks = np.column_stack([heights, found.height]), np.concatenate([peaks, found.point[:, None]], axis=1)
    for _ in range(4 * with_limits * (len(space) > 0)):
        tops = found.height[waiting]
        profile = smooth_profile(log_p, space, waiting, tops, heights[waiting], peaks[waiting])
        found.limits[waiting] = profile.limits
        if len(risen := waiting[higher := profile.height > tops + 0.005]):
            found.height[risen], found.point[risen] = climb(log_p, space, profile.point[higher], risen, 1e-3)
            heights[risen, -1], peaks[risen, -1] = found.height[risen], found.point[risen]
        if not len(waiting := waiting[found.height[waiting] >= tops + 0.1]):
            break
    return found


def estimates(space: Space, point: np.ndarray, limits: np.ndarray, idle: Sequence[str]) -> dict[str, Any]:
    """The columns of the fits table that give a point, its intervals and its flags."""
    row: dict[str, Any] = space.values(point) | dict.fromkeys(idle, np.nan)
    limits = np.array([np.minimum(limits[0], point), np.maximum(limits[1], point)])
    for suffix, shares in zip(("_ci_low", "_ci_high"), limits, strict=True):
        row |= {name + suffix: value for name, value in space.values(shares).items()}
    typical, names = space.typical, np.array(space.names, object)
    covered = np.minimum(limits[1], typical[1]) - np.maximum(limits[0], typical[0])
    flags = {
        "at bound": names[(point <= 1e-4) | (point >= 1 - 1e-4)].tolist(),
        "no effect": list(idle),
        "not identified": names[covered > WIDE * (typical[1] - typical[0])].tolist(),
    }
    return row | {"flag": "; ".join(f"{flag}: {', '.join(own)}" for flag, own in flags.items() if own)}
