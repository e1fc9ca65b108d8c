"""Classifies a folder of pictures with Ray Data, on this machine or on a cluster, and writes Parquet files."""

import argparse
import os
import sys
from pathlib import Path

import ray

import arm_compute_py as acl
from arm_compute_py.graph.samples import PICTURE_SUFFIXES
from arm_compute_py.tools.labels import read_labels
from arm_compute_py.tools.model_options import add_picture_options, preprocess_from
from arm_compute_py.tools.options import positive_integer
from arm_compute_py.tools.ray_data import Classifier


def parse_arguments(argv: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a file that every node can read, or hf://OWNER/REPOSITORY/FILE")
    parser.add_argument("folder", help="of pictures, at any depth: a path that every node can read, or a bucket")
    parser.add_argument("results", help="a new folder for the Parquet files")
    parser.add_argument("--labels", metavar="FILE", help="class names")
    parser.add_argument("--cpus", type=positive_integer, default=1, metavar="N", help="for each actor (default: 1)")
    parser.add_argument("--actors", type=positive_integer, metavar="N", help="(default: as many as fit)")
    parser.add_argument("--address", default="local", help="of a Ray cluster (default: start one here)")
    add_picture_options(parser, preset="imagenet")
    return parser.parse_args(argv)


def classified(arguments: argparse.Namespace) -> ray.data.Dataset:
    """A row for each picture: its path, class, label, probability, and any error."""
    extensions = [suffix.removeprefix(".") for suffix in PICTURE_SUFFIXES]
    pictures = ray.data.read_binary_files(anywhere(arguments.folder), include_paths=True, file_extensions=extensions)
    return pictures.map_batches(
        Classifier,
        fn_constructor_args=[anywhere(arguments.model)],
        fn_constructor_kwargs={
            "preprocess": preprocess_from(arguments),
            "labels": read_labels(arguments.labels) if arguments.labels else None,
        },
        num_cpus=arguments.cpus,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=arguments.actors),
        batch_size=16,
    )


def anywhere(place: str) -> str:
    """Workers have another working folder."""
    return place if "://" in place else str(Path(place).absolute())


def main(arguments: argparse.Namespace) -> None:
    if not ray.is_initialized():
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        ray.init(arguments.address, include_dashboard=False)
    if arguments.cpus > (available := max(node["Resources"].get("CPU", 0) for node in ray.nodes())):
        raise acl.Error(f"--cpus is {arguments.cpus}, but the largest node has {available:g}")
    classified(arguments).write_parquet(anywhere(arguments.results), mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except acl.Error as error:
        sys.exit(f"error: {error}")
