// Each item encodes one block.
#include "codec_vectors.h"

#include "codec_encode.h"

__kernel void encode_blocks(int items, __global const uchar *description, long description_offset,
                            __global const float *search, long search_offset, __global const float *numbers,
                            long number_offset, __global uchar *blocks, long block_offset) {
    const long block = get_global_id(0);
    if (block >= items)
        return;
    __global const Layout *layout = (__global const Layout *)(description + description_offset);
    encode_block(layout, search + search_offset, numbers + number_offset + block * layout->length,
                 blocks + block_offset + block * layout->nbytes);
}
