// A depthwise convolution that a pointwise one computes as it reads its input, so that nothing lies between.
//
// FILTER_TAPS is the side of its square filter, or zero where there is none. The convolution's slides are
// then the filter's, the input is aligned, and FILTER_ACTIVATION names a row of operations.h.
#include "convolution.h"
#include "octet.h"

// A row of channels for each tap. The bias may be null.
typedef struct {
    __global const float *weights, *bias;
    int pitch;
    float alpha, beta;
} Filter;

#if FILTER_TAPS
#define FILTER_PARAMETERS                                                                                    \
    , __global const float *filter_weights, long filter_offset, int filter_pitch,                            \
        __global const float *filter_bias, long filter_bias_offset, float filter_alpha, float filter_beta
#define GIVEN_FILTER                                                                                         \
    {filter_weights + filter_offset, filter_bias ? filter_bias + filter_bias_offset : 0, filter_pitch,       \
     filter_alpha, filter_beta}
#else
#define FILTER_PARAMETERS
#define GIVEN_FILTER {0, 0, 0, 0.0f, 0.0f}
#endif

// Of the product's own weights.
INLINE int product_taps(Convolution c) {
    return SINGLE_ROW || FILTER_TAPS ? 1 : c.vertical.taps * c.horizontal.taps;
}

INLINE float4 activate_filtered(float4 x, Filter filter) {
    return ON_LANES(FILTER_ACTIVATION, x, filter.alpha, filter.beta);
}

#define EACH_FILTER_TAP UNROLL for (int tap = 0; tap < FILTER_TAPS * FILTER_TAPS; tap++)

INLINE Reach filter_reach(int tap, int channel, Convolution c) {
    const int down = tap / max(FILTER_TAPS, 1), across = tap - down * FILTER_TAPS;
    const Reach reach = {down, across, distance_to(down, across, c) + channel};
    return reach;
}

INLINE float4 add_filter_tap(float4 sums, int tap, __global const INPUT_ELEMENT *input, Corner corner,
                             int channel, Filter filter, Convolution c) {
    const Reach reach = filter_reach(tap, channel, c);
    const bool inside = is_inside(corner, reach.down, reach.across, c);
    return fma(load_quad_if(inside, input + (corner.offset + reach.distance), 4, true),
               load_aligned(filter.weights + (tap * filter.pitch + channel)), sums);
}

// With `rolled` it takes a tap at a time, and fewer registers.
INLINE float4 filtered_quad(__global const INPUT_ELEMENT *input, Corner corner, int channel, Filter filter,
                            Convolution c, bool rolled) {
    float4 sums = load_quad_if(filter.bias, filter.bias + channel, 4, true);
    if (rolled) {
        ROLLED for (int tap = 0; tap < FILTER_TAPS * FILTER_TAPS; tap++) {
            sums = add_filter_tap(sums, tap, input, corner, channel, filter, c);
        }
    } else {
        EACH_FILTER_TAP sums = add_filter_tap(sums, tap, input, corner, channel, filter, c);
    }
    return activate_filtered(sums, filter);
}

INLINE float8 filtered_octet(__global const INPUT_ELEMENT *input, Corner corner, int channel, Filter filter,
                             Convolution c) {
    float8 sums = load_octet_if(filter.bias, filter.bias + channel, 8, true);
    EACH_FILTER_TAP {
        const Reach reach = filter_reach(tap, channel, c);
        const bool inside = is_inside(corner, reach.down, reach.across, c);
        sums = fma(load_octet_if(inside, input + (corner.offset + reach.distance), 8, true),
                   load_octet_if(true, filter.weights + (tap * filter.pitch + channel), 8, true), sums);
    }
    return (float8)(activate_filtered(sums.lo, filter), activate_filtered(sums.hi, filter));
}
