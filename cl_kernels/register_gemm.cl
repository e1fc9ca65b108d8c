// Convolution as a product of input rows and a matrix of weights, with no local memory.
//
// Each item keeps a quad of channels of ROWS neighbouring pixels in registers. Items go across a narrow panel
// of channels and then down it, so that neighbours share both operands in the cache. Parts divide the depth.
#include "filter.h"

#if TEXTURE
#define WEIGHTS                                                                                              \
    __read_only image1d_buffer_t weights, int weights_offset, int weights_group_pitch, int weights_pitch
#define WEIGHT_QUAD(index) read_imagef(weights, (weights_offset + (index)) >> 2)
#else
#define WEIGHTS WEIGHT_PARAMETERS
#define WEIGHT_QUAD(index) load_aligned(weights + weights_offset + (index))
#endif

__kernel void register_gemm(CONVOLUTION_PARAMETERS, WEIGHTS, Parts parts, Divisor panel_quads,
                            Divisor tiles_across, Divisor batches, Divisor panels,
                            Divisor taps_across FILTER_PARAMETERS) {
    int group = get_global_id(0);
    const int quad = take(&group, panel_quads);
    Pixel first = {0, 0, take(&group, tiles_across) * ROWS};
    if (!SINGLE_ROW) {
        first.y = take(&group, c.height);
        first.batch = take(&group, batches);
    }
    const int channel = (take(&group, panels) * panel_quads.value + quad) * 4;
    const int part = take(&group, parts.count);
    if (group >= c.groups || channel >= c.channels)
        return;
    const Filter filter = GIVEN_FILTER;
    const Corner corner = corner_of(first, c);
    const int begin = part * parts.length, end = min(begin + parts.length, c.depth);
    const int depth_pitch = ALIGNED_INPUT ? 1 : c.depth_pitch,
              pixel_step = c.horizontal.stride * c.in.pixel_pitch;

    // Unrolling these loops, or keeping an address for each row, would take more registers than a Mali has.
    float4 sums[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) sums[row] = 0.0f;
    ROLLED for (int tap = 0; tap < product_taps(c); tap++) {
        int ky = tap;
        const int across = take(&ky, taps_across) * c.horizontal.dilation, down = ky * c.vertical.dilation;
        bool inside[ROWS];
        UNROLL for (int row = 0; row < ROWS; row++) {
            inside[row] = SINGLE_ROW ? first.x + row < c.out.width
                                     : is_inside(corner, down, across + row * c.horizontal.stride, c);
        }
        int x_index =
            group * c.in.group_pitch + corner.offset + distance_to(down, across, c) + begin * depth_pitch;
        int w_index = group * weights_group_pitch + (tap * c.depth + begin) * weights_pitch + channel;
        ROLLED for (int count = end - begin; count > 0; count -= 4) {
            float4 filtered[ROWS];
            UNROLL for (int row = 0; row < ROWS && FILTER_TAPS; row++) {
                const Corner own = {corner.y, corner.x + row * c.horizontal.stride,
                                    corner.offset + row * pixel_step};
                filtered[row] = filtered_quad(input + input_offset, own, end - count, filter, c, true);
            }
            float4 w[4];
            UNROLL for (int i = 0; i < 4; i++) {
                w[i] = ALIGNED_INPUT || i < count ? WEIGHT_QUAD(w_index + i * weights_pitch) : 0.0f;
            }
            UNROLL for (int row = 0; row < ROWS; row++) {
                __global const INPUT_ELEMENT *place = input + input_offset + (x_index + row * pixel_step);
                const float4 x = FILTER_TAPS     ? filtered[row]
                                 : ALIGNED_INPUT ? load_quad_if(inside[row], place, 4, true)
                                 : inside[row]   ? gather_quad(place, depth_pitch, count)
                                                 : 0.0f;
                sums[row] = add_products(sums[row], x, w);
            }
            x_index += 4 * depth_pitch;
            w_index += 4 * weights_pitch;
        }
    }

    output += part * parts.pitch;
    const Ends ends = ENDS_OF(group);
    const float4 shift = bias_at(channel, c, ends);
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = {first.batch, first.y, min(first.x + row, c.out.width - 1)};
        sums[row] += residual_at(pixel, channel, c, ends);
    }
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = {first.batch, first.y, first.x + row};
        if (pixel.x < c.out.width)
            end_sums(sums[row], shift, pixel, channel, c, ends);
    }
}
