// Decoding a YOLOv2 head.
#include "image.h"
#include "operations.h"

typedef struct {
    float label, score;
    float left, top, right, bottom;
} Detection;

enum { CENTRE_X, CENTRE_Y, WIDTH, HEIGHT, OBJECTNESS, FIRST_CLASS };

// An item for each anchor and cell. Labels count from one.
__kernel void yolo_decode(__global const float *head, long head_offset, Image image,
                          __global const float *anchors, long anchors_offset, __global float *output,
                          long output_offset, int anchor_count, int class_count) {
    const int index = get_global_id(0), cells = image.height * image.width, anchor = index / cells;
    if (anchor >= anchor_count)
        return;
    const Pixel cell = pixel_at(index % cells, image);
    __global const float *values =
        head + head_offset + pixel_offset(image, cell) + anchor * (FIRST_CLASS + class_count);
    __global const float *logits = values + FIRST_CLASS;
    int best = 0;
    for (int i = 1; i < class_count; i++)
        best = logits[i] > logits[best] ? i : best;
    float total = 0.0f;
    for (int i = 0; i < class_count; i++)
        total += exp(logits[i] - logits[best]);

    const float2 size = vload2(anchor, anchors + anchors_offset);
    const float x = (cell.x + logistic(values[CENTRE_X])) / image.width;
    const float y = (cell.y + logistic(values[CENTRE_Y])) / image.height;
    const float half_width = 0.5f * exp(values[WIDTH]) * size.x / image.width;
    const float half_height = 0.5f * exp(values[HEIGHT]) * size.y / image.height;
    const Detection detection = {best + 1,       logistic(values[OBJECTNESS]) / total,
                                 x - half_width, y - half_height,
                                 x + half_width, y + half_height};
    ((__global Detection *)(output + output_offset))[index] = detection;
}
