// The register tiles that a library was built with, as `acl_tiles(Tiles *)` reports them.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t lanes;        // floats in a vector
    int64_t gemm_vectors; // in the widest gemm tile
    int64_t gemm_rows[4]; // of the tile that is 1, 2, 3 or 4 vectors wide
} Tiles;
