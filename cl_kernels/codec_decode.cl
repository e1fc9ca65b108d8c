// Each item decodes one group of a block.
#include "codec_vectors.h"

#include "codec_decode.h"

__kernel void decode_blocks(int items, __global const uchar *description, long description_offset,
                            __global const uchar *blocks, long block_offset, __global float *numbers,
                            long number_offset) {
    const int item = get_global_id(0);
    if (item >= items)
        return;
    __global const Layout *layout = (__global const Layout *)(description + description_offset);
    const int groups = layout->length / layout->group_length, group = item % groups;
    const long block = item / groups;
    decode_groups(layout, blocks + block_offset + block * layout->nbytes, group, group + 1,
                  numbers + number_offset + block * layout->length);
}
