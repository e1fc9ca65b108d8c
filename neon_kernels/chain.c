#include "api/chain.h"

#include <string.h>

#include "kernel.h"

EXPORT int32_t acl_chain(const ChainArguments *args, const Window *window, const Frame *frame) {
    uintptr_t table[MAX_CHAIN_SLOTS - RESULT_SLOT], *slots = table - RESULT_SLOT;
    memcpy(slots, frame->slots, (size_t)args->slot_count * sizeof *slots);
    const Frame inner = {slots, frame->scratch};
    const BandStep *steps = resolve(frame, args->steps);
    char *scratch = frame->scratch;

    for (const BandStep *step = steps + window->row_begin; step < steps + window->row_end; step++) {
        memmove(scratch + step->kept_to, scratch + step->kept_from, (size_t)step->kept_bytes);
        slots[SOURCE_SLOT] = (uintptr_t)scratch + (uintptr_t)step->source_offset;
        slots[RESULT_SLOT] = (uintptr_t)scratch + (uintptr_t)step->result_offset;
        const Member *member = &args->members[step->member];
        if (step->window.row_begin < step->window.row_end &&
            step->window.column_begin < step->window.column_end)
            member->kernel(member->arguments, &step->window, &inner);
    }
    return 0;
}
