// The best k of each list, in order. Values become int32 keys, of which the smallest is the best. A quick
// pass finds a key that at least k reach, and only those are sorted.
#include <math.h>

#include "api/select.h"
#include "simd/simd.h"

#define INFINITY_BITS 0x7f800000
#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)
// Up to this many entries, comparing every pair is quicker than going by digits.
#define MAX_COUNTED (8 * LANES)

typedef struct {
    int32_t *keys, *indices;
} Entries;

INLINE ivec load_keys(const int32_t *keys) { return (ivec)vec_load((const float *)keys); }
INLINE bool any_lane(ivec mask) { return vec_any_above(vec_select(mask, vec_splat(1.0f), vec_zero()), 0.0f); }

// The zeros are equal, and every NaN is above infinity.
INLINE int32_t float_key(int32_t bits, int32_t flip, int32_t nan_key) {
    const int32_t magnitude = bits & INT32_MAX;
    return magnitude > INFINITY_BITS ? nan_key : (bits < 0 ? -magnitude : magnitude) ^ flip;
}

INLINE int32_t word_at(const void *data, int64_t index) {
    int32_t word;
    memcpy(&word, (const int32_t *)data + index, sizeof word);
    return word;
}

INLINE bool is_wide(RankedType type) { return type == RANK_INT64 || type == RANK_UINT64; }

// A 64-bit value's key is its upper half.
static void write_keys(int32_t *restrict keys, const void *restrict input, const TopKArguments *args) {
    const bool is_unsigned = args->type == RANK_UINT32 || args->type == RANK_UINT64;
    const int32_t flip = (args->largest ? -1 : 0) ^ (is_unsigned ? INT32_MIN : 0);
    const int32_t nan_key = args->has_minimum ? INT32_MAX : INT32_MAX ^ flip;
    const int64_t length = args->length;
    if (args->type == RANK_FLOAT32) {
        for (int64_t i = 0; i < length; i++)
            keys[i] = float_key(word_at(input, i), flip, nan_key);
    } else if (is_wide(args->type)) {
        for (int64_t i = 0; i < length; i++)
            keys[i] = (int32_t)(((const uint64_t *)input)[i] >> 32) ^ flip;
    } else {
        for (int64_t i = 0; i < length; i++)
            keys[i] = word_at(input, i) ^ flip;
    }
    for (int64_t i = length; i < args->capacity; i++)
        keys[i] = INT32_MAX;
}

static void sort_by_counting(Entries from, Entries to, int32_t count) {
    ivec lanes = {0};
    UNROLL for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
    for (int32_t first = 0; first < count; first += LANES) {
        const ivec keys = load_keys(from.keys + first), positions = lanes + first;
        ivec places = {0};
        for (int32_t other = 0; other < count; other++)
            places -= (from.keys[other] < keys) | ((from.keys[other] == keys) & (other < positions));
        for (int32_t lane = 0; lane < min_i64(count - first, LANES); lane++) {
            to.keys[places[lane]] = keys[lane];
            to.indices[places[lane]] = from.indices[first + lane];
        }
    }
}

INLINE uint32_t digit_of(int32_t key, int shift) {
    return (((uint32_t)key ^ 1u << 31) >> shift) % DIGIT_VALUES;
}

// Returns false, and writes nothing, if every key has the same digit there.
static bool sort_by_digit(Entries from, Entries to, int32_t count, int shift) {
    int32_t starts[DIGIT_VALUES] = {0};
    for (int32_t i = 0; i < count; i++)
        starts[digit_of(from.keys[i], shift)]++;
    if (starts[digit_of(from.keys[0], shift)] == count)
        return false;
    for (int32_t digit = 0, total = 0; digit < DIGIT_VALUES; digit++) {
        total += starts[digit];
        starts[digit] = total - starts[digit];
    }
    for (int32_t i = 0; i < count; i++) {
        const int32_t key = from.keys[i], place = starts[digit_of(key, shift)]++;
        to.keys[place] = key;
        to.indices[place] = from.indices[i];
    }
    return true;
}

INLINE void exchange(Entries *a, Entries *b) {
    const Entries first = *a;
    *a = *b;
    *b = first;
}

// Equal keys keep their order. The result and the spare arrays may change places.
static void sort(Entries *entries, Entries *spare, int32_t count) {
    if (count <= MAX_COUNTED) {
        sort_by_counting(*entries, *spare, count);
        exchange(entries, spare);
        return;
    }
    for (int shift = 0; shift < 32; shift += DIGIT_BITS) {
        if (sort_by_digit(*entries, *spare, count, shift))
            exchange(entries, spare);
    }
}

// A key that at least k reach: the k-th among the best keys of about 2k groups. Overwrites every
// array but `all.keys`.
static int32_t find_bar(Entries all, Entries spare, const TopKArguments *args) {
    const int64_t groups = ceil_div(2 * args->k, LANES) * LANES, capacity = args->capacity;
    if (2 * groups > capacity)
        return INT32_MAX;
    for (int64_t first = 0; first < groups; first += LANES) {
        ivec best = load_keys(all.keys + first);
        for (int64_t i = first + groups; i < capacity; i += groups) {
            const ivec keys = load_keys(all.keys + i);
            best = (ivec)vec_select(keys < best, (vec)keys, (vec)best);
        }
        memcpy(spare.keys + first, &best, sizeof best);
    }
    Entries other = {all.indices, all.indices + groups};
    sort(&spare, &other, (int32_t)groups);
    return spare.keys[args->k - 1];
}

// Moves the keys that reach the bar to the front, beside their indices, and counts them.
static int32_t keep_within(Entries all, int64_t length, int32_t bar) {
    int32_t count = 0;
    for (int64_t first = 0; first < length; first += LANES) {
        if (!any_lane(load_keys(all.keys + first) <= bar))
            continue;
        for (int64_t i = first; i < min_i64(first + LANES, length); i++) {
            const int32_t key = all.keys[i];
            all.keys[count] = key;
            all.indices[count] = (int32_t)i;
            count += key <= bar;
        }
    }
    return count;
}

// Sorts by the lower halves, and leaves the upper ones as the keys.
static void sort_lower_halves(Entries *entries, Entries *spare, int32_t count, const uint64_t *input,
                              const TopKArguments *args) {
    const int32_t flip = args->largest ? -1 : 0,
                  upper_flip = flip ^ (args->type == RANK_UINT64 ? INT32_MIN : 0);
    for (int32_t i = 0; i < count; i++)
        entries->keys[i] = (int32_t)input[entries->indices[i]] ^ flip ^ INT32_MIN;
    sort(entries, spare, count);
    for (int32_t i = 0; i < count; i++)
        entries->keys[i] = (int32_t)(input[entries->indices[i]] >> 32) ^ upper_flip;
}

INLINE char *list_at(const Lists *lists, int64_t outer, int64_t inner, int64_t item_size,
                     const Frame *frame) {
    return (char *)resolve(frame, lists->data) +
           (outer * lists->pitches[0] + inner * lists->pitches[1]) * item_size;
}

INLINE void top_k(const TopKArguments *args, int64_t row, const Frame *frame, int64_t item_size) {
    const int64_t outer = row / args->inner, inner = row % args->inner, capacity = args->capacity;
    const char *input = list_at(&args->input, outer, inner, item_size, frame);
    int32_t *scratch = frame->scratch;
    Entries entries = {scratch, scratch + capacity}, spare = {scratch + 2 * capacity, scratch + 3 * capacity};
    write_keys(entries.keys, input, args);
    const int32_t lowest =
        args->has_minimum ? float_key(word_at(&args->minimum, 0), -1, INT32_MIN) : INT32_MAX;
    const int32_t count =
        keep_within(entries, args->length, (int32_t)min_i64(find_bar(entries, spare, args), lowest));
    if (is_wide(args->type))
        sort_lower_halves(&entries, &spare, count, (const uint64_t *)input, args);
    sort(&entries, &spare, count);

    char *values = list_at(&args->values, outer, inner, item_size, frame);
    int32_t *indices = (int32_t *)list_at(&args->indices, outer, inner, sizeof *indices, frame);
    const int64_t k = args->k, value_pitch = args->values.pitches[2], index_pitch = args->indices.pitches[2];
    for (int64_t i = 0; i < min_i64(count, k); i++) {
        memcpy(values + i * value_pitch * item_size, input + entries.indices[i] * item_size, item_size);
        indices[i * index_pitch] = entries.indices[i];
    }
    for (int64_t i = count; i < k; i++) {
        ((float *)values)[i * value_pitch] = NAN;
        indices[i * index_pitch] = -1;
    }
}

EXPORT int32_t acl_top_k(const TopKArguments *args, const Window *window, const Frame *frame) {
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        if (is_wide(args->type))
            top_k(args, row, frame, sizeof(int64_t));
        else
            top_k(args, row, frame, sizeof(int32_t));
    }
    return 0;
}
