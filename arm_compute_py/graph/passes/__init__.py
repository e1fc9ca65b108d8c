"""Rewrites of a model that hold for any input shapes. Each returns a new model.

What depends on shapes or memory happens to each plan, in `runtime.passes`.
"""

from arm_compute_py.graph.nodes import Model
from arm_compute_py.graph.passes.activations import fuse_activations
from arm_compute_py.graph.passes.aliases import remove_aliases
from arm_compute_py.graph.passes.attention import fuse_attention
from arm_compute_py.graph.passes.bodies import rewrite_bodies
from arm_compute_py.graph.passes.channel_affine import fold_channel_affine
from arm_compute_py.graph.passes.constants import fold_constants
from arm_compute_py.graph.passes.dead_nodes import remove_dead_nodes
from arm_compute_py.graph.passes.normalization import fuse_normalizations
from arm_compute_py.graph.passes.padding import fold_padding
from arm_compute_py.graph.passes.products import fuse_products
from arm_compute_py.graph.passes.projections import join_projections

__all__ = ["optimize", "remove_dead_nodes"]

PASSES = (
    remove_dead_nodes,
    remove_aliases,
    fold_constants,
    fold_padding,
    fold_channel_affine,
    fuse_activations,
    fuse_normalizations,
    fuse_products,
    fuse_attention,
    remove_dead_nodes,
    join_projections,
)


def optimize(model: Model) -> Model:
    for rewrite in PASSES:
        model = rewrite(model)
    return rewrite_bodies(model, optimize)
