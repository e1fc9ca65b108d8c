#include "launch_list.hpp"

#include <algorithm>
#include <memory>

namespace acl {
namespace {

constexpr uint32_t CL_KERNEL_NUM_ARGS = 0x1191;
constexpr uint32_t CL_KERNEL_WORK_GROUP_SIZE = 0x11B0;
constexpr uint32_t CL_BUFFER_CREATE_TYPE_REGION = 0x1220;

void check(int32_t status, const char *call, size_t launch) {
    if (status != 0)
        throw OpenClError(call, status, launch);
}

} // namespace

OpenClApi::OpenClApi(const std::function<uintptr_t(const std::string &)> &find_function) {
    const auto bind = [&](auto &function, const char *name) {
        function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(find_function(name));
    };
    bind(create_kernel, "clCreateKernel");
    bind(release_kernel, "clReleaseKernel");
    bind(get_kernel_info, "clGetKernelInfo");
    bind(get_kernel_group_info, "clGetKernelWorkGroupInfo");
    bind(set_kernel_argument, "clSetKernelArg");
    bind(create_sub_buffer, "clCreateSubBuffer");
    bind(release_buffer, "clReleaseMemObject");
    bind(enqueue_kernel, "clEnqueueNDRangeKernel");
    bind(flush, "clFlush");
}

LaunchList::~LaunchList() {
    if (getpid() != owner_) // a driver's locks and threads do not survive a fork
        return;
    for (const Launch &launch : launches_)
        api_.release_kernel(launch.kernel);
}

std::pair<uint32_t, size_t> LaunchList::append(Handle program, const std::string &name, Handle device) {
    const size_t index = launches_.size();
    int32_t status = 0;
    const Handle kernel = api_.create_kernel(program, name.c_str(), &status);
    check(status, "clCreateKernel", index);
    launches_.push_back({kernel, {}, {}, {}});

    uint32_t arguments = 0;
    size_t group_limit = 0;
    check(api_.get_kernel_info(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, nullptr),
          "clGetKernelInfo", index);
    check(api_.get_kernel_group_info(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof group_limit,
                                     &group_limit, nullptr),
          "clGetKernelWorkGroupInfo", index);
    return {arguments, group_limit};
}

void LaunchList::set_grid(const std::vector<size_t> &items, const std::vector<size_t> &group) {
    launches_.back().items = items;
    launches_.back().group = group;
}

void LaunchList::set_value(uint32_t index, const std::string &bytes) {
    check(api_.set_kernel_argument(launches_.back().kernel, index, bytes.size(), bytes.data()),
          "clSetKernelArg", launches_.size() - 1);
}

void LaunchList::bind_tensor(uint32_t index, size_t slot, int64_t offset, int64_t item_size) {
    launches_.back().bindings.push_back({index, slot, offset, item_size, 0});
}

void LaunchList::bind_buffer(uint32_t index, size_t slot, int64_t offset, size_t size) {
    launches_.back().bindings.push_back({index, slot, offset, 1, size});
}

void LaunchList::enqueue_one(size_t index, Handle queue, const std::vector<BufferSlot> &slots,
                             Handle *event) {
    const Launch &launch = launches_[index];
    const auto set = [&](uint32_t argument, const auto &value) {
        check(api_.set_kernel_argument(launch.kernel, argument, sizeof value, &value), "clSetKernelArg",
              index);
    };
    // OpenCL keeps a released sub-buffer alive for the kernels that are already enqueued.
    std::vector<std::shared_ptr<void>> sub_buffers;
    // A kernel that uses both a buffer and a sub-buffer of it is undefined.
    const auto is_divided = [&](Handle buffer) {
        return std::any_of(launch.bindings.begin(), launch.bindings.end(), [&](const Binding &other) {
            const BufferSlot &slot = slots.at(other.slot);
            return slot.buffer == buffer && slot.offset + other.offset != 0;
        });
    };
    for (const Binding &binding : launch.bindings) {
        Handle buffer = slots.at(binding.slot).buffer;
        const int64_t offset = slots[binding.slot].offset + binding.offset;
        if (binding.buffer_size == 0) {
            set(binding.index + 1, offset / binding.item_size);
        } else if (is_divided(buffer)) {
            const size_t region[] = {static_cast<size_t>(offset), binding.buffer_size};
            int32_t status = 0;
            buffer = api_.create_sub_buffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, region, &status);
            check(status, "clCreateSubBuffer", index);
            sub_buffers.emplace_back(nullptr, [this, buffer](void *) { api_.release_buffer(buffer); });
        }
        set(binding.index, buffer);
    }
    const size_t *group = launch.group.empty() ? nullptr : launch.group.data();
    check(api_.enqueue_kernel(queue, launch.kernel, static_cast<uint32_t>(launch.items.size()), nullptr,
                              launch.items.data(), group, 0, nullptr, event),
          "clEnqueueNDRangeKernel", index);
}

std::vector<Handle> LaunchList::enqueue(Handle queue, const std::vector<BufferSlot> &slots, bool with_events,
                                        size_t begin, size_t end) {
    end = std::min(end, launches_.size());
    std::vector<Handle> events;
    std::lock_guard lock(mutex_);
    for (size_t index = begin; index < end; index++) {
        enqueue_one(index, queue, slots, with_events ? &events.emplace_back() : nullptr);
        if (index + 1 == end || (flush_interval_ && (index + 1) % flush_interval_ == 0))
            check(api_.flush(queue), "clFlush", index);
    }
    return events;
}

} // namespace acl
