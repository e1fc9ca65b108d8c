// The two ends of Winograd's F(TILE x TILE, 3x3). Between them is a matrix product for each position of a
// tile.
//
// Each item takes one channel of one tile. Transformed tiles are (position, tile, channel), and
// INPUT_TRANSFORM and OUTPUT_TRANSFORM list their matrices row by row.
#include "convolution.h"

#define SIDE (TILE + 2)

__constant float input_transform[SIDE * SIDE] = {INPUT_TRANSFORM};
__constant float output_transform[TILE * SIDE] = {OUTPUT_TRANSFORM};

typedef struct {
    Divisor channels, across, down;
    int position_pitch, tile_pitch;
} Tiles;

typedef struct {
    Pixel first; // of the tile's outputs
    int channel, offset;
} Place;

INLINE Place place_of(int item, Tiles tiles) {
    Place place;
    place.channel = take(&item, tiles.channels);
    place.offset = item * tiles.tile_pitch + place.channel;
    place.first.x = take(&item, tiles.across) * TILE;
    place.first.y = take(&item, tiles.down) * TILE;
    place.first.batch = item;
    return place;
}

// One row of a matrix times SIDE values that are `pitch` apart. Unrolled, its zeros cost nothing.
INLINE float combine(__constant const float *row, const float *values, int pitch) {
    float total = -0.0f;
    UNROLL for (int i = 0; i < SIDE; i++) {
        if (row[i] != 0.0f)
            total = fma(row[i], values[i * pitch], total);
    }
    return total;
}

// Replaces the top left corner of a tile, `count` square, with matrix * tile * transposed matrix.
INLINE void transform(__constant const float *matrix, int count, float *tile) {
    float halfway[SIDE * SIDE];
    UNROLL for (int i = 0; i < count * SIDE; i++) {
        halfway[i] = combine(matrix + i / SIDE * SIDE, tile + i % SIDE, SIDE);
    }
    UNROLL for (int i = 0; i < count * count; i++) {
        tile[i / count * SIDE + i % count] =
            combine(matrix + i % count * SIDE, halfway + i / count * SIDE, 1);
    }
}

__kernel void winograd_input(Convolution c, __global const INPUT_ELEMENT *input, long input_offset,
                             __global float *transformed, long transformed_offset, Tiles tiles) {
    const Place place = place_of(get_global_id(0), tiles);
    if (place.first.batch >= c.out.batches)
        return;
    input += input_offset + place.channel * c.depth_pitch;
    const Corner corner = corner_of(place.first, c);

    float tile[SIDE * SIDE];
    UNROLL for (int i = 0; i < SIDE * SIDE; i++) {
        const int down = i / SIDE, across = i % SIDE;
        tile[i] = is_inside(corner, down, across, c)
                      ? load_one(input + (corner.offset + distance_to(down, across, c)))
                      : 0.0f;
    }
    transform(input_transform, SIDE, tile);
    transformed += transformed_offset + place.offset;
    UNROLL for (int i = 0; i < SIDE * SIDE; i++) transformed[i * tiles.position_pitch] = tile[i];
}

// Its input is the products.
__kernel void winograd_output(CONVOLUTION_PARAMETERS, Tiles tiles) {
    const Place place = place_of(get_global_id(0), tiles);
    if (place.first.batch >= c.out.batches)
        return;
    __global const float *products = (__global const float *)input + input_offset + place.offset;
    const Ends ends = ENDS_OF(0);
    const float shift = ends.bias ? ends.bias[place.channel] : 0.0f;

    float tile[SIDE * SIDE];
    UNROLL for (int i = 0; i < SIDE * SIDE; i++) tile[i] = products[i * tiles.position_pitch];
    transform(output_transform, TILE, tile);

    // All of the residual is read before any output is written, since a read cannot pass a write that may
    // alias it.
    UNROLL for (int i = 0; i < TILE * TILE; i++) {
        const Pixel pixel = {place.first.batch, place.first.y + i / TILE, place.first.x + i % TILE};
        if (ends.residual && pixel.y < c.out.height && pixel.x < c.out.width)
            tile[i / TILE * SIDE + i % TILE] +=
                load_one(ends.residual + (pixel_offset(c.added, pixel) + place.channel));
    }
    UNROLL for (int i = 0; i < TILE * TILE; i++) {
        const Pixel pixel = {place.first.batch, place.first.y + i / TILE, place.first.x + i % TILE};
        if (pixel.y < c.out.height && pixel.x < c.out.width)
            store_one(activate(tile[i / TILE * SIDE + i % TILE] + shift, ends),
                      ends.output + (pixel_offset(c.out, pixel) + place.channel));
    }
}
