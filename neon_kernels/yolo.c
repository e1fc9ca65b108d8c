// Decoding a YOLOv2 head.
#include "api/select.h"
#include "image.h"
#include "vector_math.h"

enum { CENTRE_X, CENTRE_Y, WIDTH, HEIGHT, OBJECTNESS, FIRST_CLASS };

static float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

// Labels count from one. The score is the objectness times the best class's share of a softmax.
static Detection decode_box(const YoloDecodeArguments *args, const float *values, Pixel cell,
                            const float *anchor) {
    const float *logits = values + FIRST_CLASS;
    int64_t best = 0;
    for (int64_t i = 1; i < args->class_count; i++)
        best = logits[i] > logits[best] ? i : best;
    vec totals = vec_zero();
    for (int64_t i = 0; i < args->class_count; i += LANES) {
        const vec powers = vec_exp(vec_load_up_to(logits + i, args->class_count - i) - logits[best]);
        totals += vec_select(vec_first_lanes(args->class_count - i), powers, vec_zero());
    }

    const float columns = (float)args->head.width, rows = (float)args->head.height;
    const float x = ((float)cell.x + sigmoid(values[CENTRE_X])) / columns;
    const float y = ((float)cell.y + sigmoid(values[CENTRE_Y])) / rows;
    const float half_width = 0.5f * expf(values[WIDTH]) * anchor[0] / columns;
    const float half_height = 0.5f * expf(values[HEIGHT]) * anchor[1] / rows;
    const float score = sigmoid(values[OBJECTNESS]) / vec_sum_lanes(totals);
    return (Detection){(float)(best + 1), score,          x - half_width,
                       y - half_height,   x + half_width, y + half_height};
}

EXPORT int32_t acl_yolo_decode(const YoloDecodeArguments *args, const Window *window, const Frame *frame) {
    const float *head = resolve(frame, args->head.data), *anchors = resolve(frame, args->anchors);
    Detection *detections = resolve(frame, args->detections);
    const int64_t cells = args->head.height * args->head.width;
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Pixel cell = pixel_at(row, args->head.height, args->head.width);
        const float *values = head + pixel_offset(&args->head, cell);
        for (int64_t anchor = 0; anchor < args->anchor_count;
             anchor++, values += FIRST_CLASS + args->class_count)
            detections[anchor * cells + row] = decode_box(args, values, cell, anchors + 2 * anchor);
    }
    return 0;
}
