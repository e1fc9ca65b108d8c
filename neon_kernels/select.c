// Non-maximum suppression, and gathering what it keeps into rows.
#include "api/select.h"
#include "vector_math.h"

#define DETECTION_WIDTH 7
#define ORIGIN_WIDTH 3

typedef struct {
    float left, top, right, bottom, area;
} Box;

typedef struct {
    float *left, *top, *right, *bottom, *area, *score;
} Boxes;

// One class of one picture.
typedef struct {
    const float *boxes;
    const int32_t *ranked;
    const float *ranked_scores;
    int32_t *kept;
    float *kept_scores;
} Contest;

// Returns whether the box is large enough to take part.
INLINE bool read_box(Box *box, const float *sides, const Suppression *rule) {
    const bool flips_x = rule->sorts_corners && sides[0] > sides[2],
               flips_y = rule->sorts_corners && sides[1] > sides[3];
    *box = (Box){sides[flips_x ? 2 : 0], sides[flips_y ? 3 : 1], sides[flips_x ? 0 : 2] + rule->pixel_size,
                 sides[flips_y ? 1 : 3] + rule->pixel_size, 0.0f};
    const float width = box->right - box->left, height = box->bottom - box->top;
    box->area = width * height;
    return !(width < rule->min_size || height < rule->min_size);
}

INLINE void store_box(Boxes boxes, int64_t index, Box box) {
    boxes.left[index] = box.left;
    boxes.top[index] = box.top;
    boxes.right[index] = box.right;
    boxes.bottom[index] = box.bottom;
    boxes.area[index] = box.area;
}

// Intersection over union with a vector of boxes. It is zero where that is undefined, and from `count` on.
INLINE vec overlaps(Box box, Boxes others, int64_t first, int64_t count) {
    const vec width = vec_at_most(vec_load(others.right + first), vec_splat(box.right)) -
                      vec_at_least(vec_load(others.left + first), vec_splat(box.left));
    const vec height = vec_at_most(vec_load(others.bottom + first), vec_splat(box.bottom)) -
                       vec_at_least(vec_load(others.top + first), vec_splat(box.top));
    const vec shared = width * height, ratio = shared / (vec_load(others.area + first) + box.area - shared);
    return vec_select((width > 0.0f) & (height > 0.0f) & (ratio > 0.0f) & vec_first_lanes(count - first),
                      ratio, vec_zero());
}

static int64_t suppress_outright(const SuppressArguments *args, Contest contest, Boxes kept) {
    float threshold = args->rule.overlap_threshold;
    int64_t count = 0;
    for (int64_t place = 0;
         place < args->ranked_count && contest.ranked[place] >= 0 && count < args->kept_count; place++) {
        Box box;
        bool stays =
            read_box(&box, contest.boxes + contest.ranked[place] * args->boxes.pitches[2], &args->rule);
        for (int64_t first = 0; first < count && stays; first += LANES)
            stays = !vec_any_above(overlaps(box, kept, first, count), threshold);
        if (!stays)
            continue;
        store_box(kept, count, box);
        contest.kept[count] = contest.ranked[place];
        contest.kept_scores[count++] = contest.ranked_scores[place];
        threshold *= threshold > 0.5f ? args->rule.eta : 1.0f;
    }
    return count;
}

INLINE vec decayed(vec scores, vec overlap, const Suppression *rule) {
    const vec weight = rule->decay == DECAY_GAUSSIAN
                           ? vec_exp(-overlap * overlap / rule->sigma)
                           : vec_select(overlap > rule->overlap_threshold, 1.0f - overlap, vec_splat(1.0f));
    return vec_select(scores * weight >= rule->min_score, scores * weight, vec_splat(-INFINITY));
}

// A box that is out of the running scores minus infinity.
static int64_t suppress_softly(const SuppressArguments *args, Contest contest, Boxes all) {
    int64_t total = 0, count = 0;
    for (; total < args->ranked_count && contest.ranked[total] >= 0; total++) {
        Box box;
        const bool stays =
            read_box(&box, contest.boxes + contest.ranked[total] * args->boxes.pitches[2], &args->rule);
        store_box(all, total, box);
        all.score[total] = stays ? contest.ranked_scores[total] : -INFINITY;
    }
    while (total && count < args->kept_count) {
        int64_t best = 0;
        for (int64_t i = 1; i < total; i++)
            best = all.score[i] > all.score[best] ? i : best;
        if (all.score[best] == -INFINITY)
            break;
        contest.kept[count] = contest.ranked[best];
        contest.kept_scores[count++] = all.score[best];
        all.score[best] = -INFINITY;
        const Box box = {all.left[best], all.top[best], all.right[best], all.bottom[best], all.area[best]};
        for (int64_t i = 0; i < total; i += LANES)
            vec_store(all.score + i,
                      decayed(vec_load(all.score + i), overlaps(box, all, i, total), &args->rule));
    }
    return count;
}

INLINE const float *boxes_of(const Lists *boxes, int64_t picture, int64_t label, const Frame *frame) {
    return (const float *)resolve(frame, boxes->data) + picture * boxes->pitches[0] +
           label * boxes->pitches[1];
}

EXPORT int32_t acl_suppress(const SuppressArguments *args, const Window *window, const Frame *frame) {
    float *scratch = frame->scratch;
    const int64_t pitch = args->capacity;
    const Boxes boxes = {scratch,
                         scratch + pitch,
                         scratch + 2 * pitch,
                         scratch + 3 * pitch,
                         scratch + 4 * pitch,
                         scratch + 5 * pitch};
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Contest contest = {boxes_of(&args->boxes, row / args->classes, row % args->classes, frame),
                                 (const int32_t *)resolve(frame, args->ranked) + row * args->ranked_count,
                                 (const float *)resolve(frame, args->ranked_scores) +
                                     row * args->ranked_count,
                                 (int32_t *)resolve(frame, args->kept) + row * args->kept_count,
                                 (float *)resolve(frame, args->kept_scores) + row * args->kept_count};
        const int64_t count = args->rule.decay == DECAY_NONE ? suppress_outright(args, contest, boxes)
                                                             : suppress_softly(args, contest, boxes);
        for (int64_t i = count; i < args->kept_count; i++) {
            contest.kept[i] = -1;
            contest.kept_scores[i] = NAN;
        }
    }
    return 0;
}

EXPORT int32_t acl_collect(const CollectArguments *args, const Window *window, const Frame *frame) {
    (void)window;
    const int32_t *kept = resolve(frame, args->kept), *picks = resolve(frame, args->picks);
    const float *scores = resolve(frame, args->kept_scores), *details = resolve(frame, args->details);
    float *detections = resolve(frame, args->detections);
    int64_t *origins = resolve(frame, args->origins), rows = 0;
    for (int64_t picture = 0; picture < args->pictures; picture++) {
        const int64_t first_slot = picture * args->classes * args->kept_count;
        for (int64_t i = 0; i < args->pick_count; i++) {
            const int64_t slot = picks ? picks[picture * args->pick_count + i] : i;
            if (slot < 0 || kept[first_slot + slot] < 0)
                continue;
            const int64_t label = slot / args->kept_count, index = kept[first_slot + slot];
            const float *box = boxes_of(&args->boxes, picture, label, frame) + index * args->boxes.pitches[2];
            const float own[] = {(float)label, scores[first_slot + slot]};
            for (int64_t repeat = 0; repeat < args->repeats; repeat++, rows++) {
                const float *detail = details ? details + 2 * (index * args->repeats + repeat) : own;
                const float detection[] = {(float)picture, detail[0], detail[1], box[0],
                                           box[1],         box[2],    box[3]};
                const int64_t origin[] = {picture, label, index};
                if (detections)
                    memcpy(detections + rows * DETECTION_WIDTH, detection, sizeof detection);
                if (origins)
                    memcpy(origins + rows * ORIGIN_WIDTH, origin, sizeof origin);
            }
        }
    }
    if (rows < args->padded_rows)
        memset(detections + rows * DETECTION_WIDTH, 0,
               (args->padded_rows - rows) * DETECTION_WIDTH * sizeof(float));
    *(int32_t *)resolve(frame, args->count) = (int32_t)rows;
    return 0;
}
