"""Runs the lid-driven cavity until it is steady, and draws it."""

import argparse
import sys
from pathlib import Path

import numpy as np
from cavity import LID_SPEED, PRECISIONS, PingPong, StreamAndCollide, fluid_at_rest, velocity
from matplotlib.figure import Figure

import arm_compute_py as acl

# U. Ghia, K. N. Ghia and C. T. Shin, J. Comput. Phys. 48 (1982), 387-411: u on the vertical centre line.
GHIA_REYNOLDS = 100
GHIA_HEIGHTS = (0.0547, 0.1719, 0.2813, 0.4531, 0.5, 0.6172, 0.7344, 0.8516, 0.9766)
GHIA_SPEEDS = (-0.03717, -0.10150, -0.15662, -0.21090, -0.20581, -0.13641, 0.00332, 0.23151, 0.84123)

# The flow is steady when no velocity changes by this much while the lid slides once across the box.
STEADY_CHANGE = 1e-4
MAX_CROSSINGS = 500


def steady_velocity(size: int, reynolds: float, precision: str, context: acl.Context) -> np.ndarray:
    if not reynolds > 0:
        raise acl.Error(f"reynolds is {reynolds}, expected a positive number")
    state = acl.Tensor(fluid_at_rest(size, precision)).to(context)
    fluid = PingPong(StreamAndCollide(reynolds=reynolds), state, context)
    earlier = velocity(state)
    for _ in range(MAX_CROSSINGS):
        fluid.advance(round(size / LID_SPEED))
        latest = velocity(fluid.state)
        if not np.isfinite(latest).all():
            break
        if np.abs(latest - earlier).max() < STEADY_CHANGE:
            return latest
        earlier = latest
    raise acl.Error(f"the flow does not settle at Re = {reynolds:g} on {size} cells: try a larger --size")


def cell_centres(size: int) -> np.ndarray:
    return (np.arange(size) + 0.5) / size


def centre_line(u: np.ndarray) -> np.ndarray:
    size = len(u)
    return (u[:, (size - 1) // 2] + u[:, size // 2]) / 2


def draw(u: np.ndarray, v: np.ndarray, reynolds: float) -> Figure:
    places = cell_centres(len(u))
    figure = Figure((8, 3.6), layout="constrained")
    field, profile = figure.subplots(1, 2, width_ratios=(3, 2))
    speeds = field.imshow(np.hypot(u, v), origin="lower", extent=(0, 1, 0, 1), vmin=0, vmax=1)
    field.streamplot(places, places, u, v, color="white", linewidth=0.5, arrowsize=0.6)
    field.set(title=f"Re = {reynolds:g}, {len(u)} x {len(u)} cells", xlabel="x", ylabel="y", xlim=(0, 1), ylim=(0, 1))
    figure.colorbar(speeds, label="speed / lid's speed")
    profile.plot(centre_line(u), places, label="this solver")
    if reynolds == GHIA_REYNOLDS:
        profile.plot(GHIA_SPEEDS, GHIA_HEIGHTS, "o", label="Ghia et al. (1982)")
    profile.set(title="On the vertical centre line", xlabel="u / lid's speed", ylabel="y", ylim=(0, 1))
    profile.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=128, help="cells along a side")
    parser.add_argument("--reynolds", type=float, default=GHIA_REYNOLDS)
    parser.add_argument("--precision", choices=PRECISIONS, default="single")
    parser.add_argument("--target", default="opencl")
    parser.add_argument("--picture", type=Path, default="flow.png")
    options = parser.parse_args()

    u, v = steady_velocity(options.size, options.reynolds, options.precision, acl.Context(options.target))
    if options.reynolds == GHIA_REYNOLDS:
        ours = np.interp(GHIA_HEIGHTS, cell_centres(options.size), centre_line(u))
        print(f"largest difference from Ghia et al.: {np.abs(ours - GHIA_SPEEDS).max():.4f}")
    draw(u, v, options.reynolds).savefig(options.picture)
    print(f"drew {options.picture}")


if __name__ == "__main__":
    try:
        main()
    except (acl.Error, OSError) as error:
        sys.exit(f"error: {error}")
