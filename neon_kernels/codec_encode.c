// Floats to ggml's blocks.
#include "codec.h"

#include "../cl_kernels/codec_encode.h"

static void encode(const Layout *restrict layout, const float *restrict search, const float *restrict numbers,
                   Byte *restrict blocks, const Window *window) {
    for (int64_t block = window->row_begin; block < window->row_end; block++)
        encode_block(layout, search, numbers + block * layout->length, blocks + block * layout->nbytes);
}

EXPORT int32_t acl_encode_blocks(const CodecArguments *args, const Window *window, const Frame *frame) {
    encode(resolve(frame, args->layout), resolve(frame, args->search), resolve(frame, args->numbers),
           resolve(frame, args->blocks), window);
    return 0;
}
