// Hands a user's kernel plain pointers, so that it need know nothing of slots and frames.
#include "api/custom.h"
#include "kernel.h"

EXPORT int32_t acl_custom(const CustomArguments *call, const Window *window, const Frame *frame) {
    AclArgument arguments[MAX_CUSTOM_ARGUMENTS];
    for (int64_t i = 0; i < call->count; i++) {
        const CustomValue *value = &call->values[i];
        arguments[i] = (AclArgument){resolve(frame, value->tensor), value->integer, value->real};
    }
    return call->function(arguments, window->row_begin, window->row_end, frame->scratch);
}
