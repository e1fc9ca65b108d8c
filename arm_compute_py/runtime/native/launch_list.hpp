// Replay of OpenCL launches. Nothing here links to OpenCL: Python passes in the entry points of the loader
// that pyopencl uses, and handles whose owners it keeps alive.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace acl {

using Handle = uintptr_t;

struct OpenClError : std::runtime_error {
    OpenClError(const char *call, int32_t status, size_t launch)
        : std::runtime_error(call), status(status), launch(launch) {}

    int32_t status;
    size_t launch;
};

// The part of the OpenCL 1.2 interface that replay calls.
struct OpenClApi {
    explicit OpenClApi(const std::function<uintptr_t(const std::string &)> &find_function);

    Handle (*create_kernel)(Handle program, const char *name, int32_t *status);
    int32_t (*release_kernel)(Handle kernel);
    int32_t (*get_kernel_info)(Handle kernel, uint32_t what, size_t size, void *value, size_t *written);
    int32_t (*get_kernel_group_info)(Handle kernel, Handle device, uint32_t what, size_t size, void *value,
                                     size_t *written);
    int32_t (*set_kernel_argument)(Handle kernel, uint32_t index, size_t size, const void *value);
    Handle (*create_sub_buffer)(Handle buffer, uint64_t flags, uint32_t kind, const void *region,
                                int32_t *status);
    int32_t (*release_buffer)(Handle buffer);
    int32_t (*enqueue_kernel)(Handle queue, Handle kernel, uint32_t rank, const size_t *origin,
                              const size_t *items, const size_t *group, uint32_t wait_count,
                              const Handle *waits, Handle *event);
    int32_t (*flush)(Handle queue);
};

// What a call brings for each input, output and arena.
struct BufferSlot {
    Handle buffer;
    int64_t offset; // in bytes
};

// Each method but `enqueue` sets up the launch that was appended last.
class LaunchList {
public:
    // With a `flush_interval`, the device starts on every so many launches while the rest are enqueued.
    LaunchList(const OpenClApi &api, size_t flush_interval) : api_(api), flush_interval_(flush_interval) {}
    LaunchList(const LaunchList &) = delete;
    ~LaunchList();

    // Gives the kernel's number of arguments, and the largest work-group that it can have on the device.
    std::pair<uint32_t, size_t> append(Handle program, const std::string &name, Handle device);
    // With an empty group, the driver chooses one.
    void set_grid(const std::vector<size_t> &items, const std::vector<size_t> &group);
    void set_value(uint32_t index, const std::string &bytes);

    // Two arguments: the slot's buffer, and the offset in it counted in items.
    void bind_tensor(uint32_t index, size_t slot, int64_t offset, int64_t item_size);
    // One argument: a buffer that starts at the offset.
    void bind_buffer(uint32_t index, size_t slot, int64_t offset, size_t size);

    // The launches in [begin, end). With `with_events`, gives an event for each launch, which the caller must
    // release.
    std::vector<Handle> enqueue(Handle queue, const std::vector<BufferSlot> &slots, bool with_events,
                                size_t begin, size_t end);

private:
    struct Binding {
        uint32_t index;
        size_t slot;
        int64_t offset;
        int64_t item_size;
        size_t buffer_size; // zero for a tensor
    };

    struct Launch {
        Handle kernel;
        std::vector<size_t> items, group;
        std::vector<Binding> bindings;
    };

    void enqueue_one(size_t index, Handle queue, const std::vector<BufferSlot> &slots, Handle *event);

    const OpenClApi api_;
    const size_t flush_interval_;
    const pid_t owner_ = getpid();
    std::vector<Launch> launches_;
    std::mutex mutex_; // a kernel object holds one set of arguments
};

} // namespace acl
