// The float32 product that skips the zeros which a ReLU leaves. It gives the bits that the dense one does, as
// long as the weights are finite.
//
// Neighbouring pixels tend to be zero in the same channels. So a tile has a few rows, and skips the steps of
// depth where all of them are zero. The steps that remain run at the dense rate.
#pragma once

#include "panel.h"

// Whether it is worth finding them, from a sample of the rows.
bool has_many_zeros(const Panel *panel);

// A mask for each tap, block of depth and tile of rows, in that order.
void find_nonzeros(const Panel *panel, uint64_t *masks);

// A whole sum, over the columns of up to SPARSE_PANELS. `partials` has room for them, for whole tiles of
// rows.
void multiply_sparse(const Panel *panel, const uint64_t *masks, float *partials);
