// ggml's blocks to floats.
#include "codec.h"

#include "../cl_kernels/codec_decode.h"

// Nothing that is written aliases the layout, which so stays in registers.
static void decode(const Layout *restrict layout, const Byte *restrict blocks, float *restrict numbers,
                   const Window *window) {
    const int groups = layout->length / layout->group_length;
    for (int64_t block = window->row_begin; block < window->row_end; block++)
        decode_groups(layout, blocks + block * layout->nbytes, 0, groups, numbers + block * layout->length);
}

EXPORT int32_t acl_decode_blocks(const CodecArguments *args, const Window *window, const Frame *frame) {
    decode(resolve(frame, args->layout), resolve(frame, args->blocks), resolve(frame, args->numbers), window);
    return 0;
}
