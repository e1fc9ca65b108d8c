"""Prints each transcendental's worst error in units in the last place (ULP), over a sweep of all of float32."""

import argparse

import arm_compute_py as acl
from arm_compute_py.validation.accuracy import errors_in_ulps, sweeps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--step", type=int, default=509, help="between the bit patterns that are tried")
    options = parser.parse_args()
    context = acl.Context(options.target)
    print(f"{2**32 // options.step:,} values on {context.backend}")
    for name, (function, operands) in sweeps(options.step).items():
        errors = errors_in_ulps(function, operands, context)
        worst = errors.argmax()
        print(f"{name:18}{errors[worst]:8.2f} ULP at {', '.join(str(operand[worst]) for operand in operands)}")


if __name__ == "__main__":
    main()
