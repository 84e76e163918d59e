/* Kompute's side of the replay benchmark, through its C++ API, so that Python costs it nothing. */
#include "vulkan_replay.h"

#define KOMPUTE_OPT_LOG_LEVEL_DISABLED 1
#define KOMPUTE_DISABLE_VK_DEBUG_LAYERS 1
#include <algorithm>
#include <cstring>
#include <kompute/Manager.hpp>
#include <kompute/operations/OpMemoryBarrier.hpp>
#include <kompute/operations/OpTensorSyncDevice.hpp>
#include <kompute/operations/OpTensorSyncLocal.hpp>

namespace {

struct replay {
    kp::Manager manager;
    std::vector<std::shared_ptr<kp::Tensor>> tensors;
    std::shared_ptr<kp::Sequence> sequence;
};

uint32_t index_of(const char *name)
{
    const kp::Manager lister;
    const std::vector<vk::PhysicalDevice> devices = lister.listDevices();
    auto is_named = [name](vk::PhysicalDevice device) {
        return std::strcmp(device.getProperties().deviceName, name) == 0;
    };
    return static_cast<uint32_t>(std::find_if(devices.begin(), devices.end(), is_named) -
                                 devices.begin());
}

void *open_replay(const char *name, uint32_t dispatches)
{
    auto *state = new replay{{index_of(name)}, {}, {}};
    state->tensors = {state->manager.tensorT(std::vector<uint32_t>(REPLAY_WORDS))};
    state->manager.sequence()->eval<kp::OpTensorSyncDevice>(state->tensors);
    std::vector<uint32_t> code(bench_count_code_size / sizeof(uint32_t));
    std::memcpy(code.data(), bench_count_code, bench_count_code_size);
    auto algorithm = state->manager.algorithm(state->tensors, code, {REPLAY_GROUPS, 1, 1});
    state->sequence = state->manager.sequence();
    for (uint32_t i = 0; i < dispatches; i++) {
        /* Kompute does not order one dispatch after another by itself. */
        if (i != 0)
            state->sequence->record<kp::OpMemoryBarrier>(
                state->tensors, vk::AccessFlagBits::eShaderWrite, vk::AccessFlagBits::eShaderRead,
                vk::PipelineStageFlagBits::eComputeShader,
                vk::PipelineStageFlagBits::eComputeShader);
        state->sequence->record<kp::OpAlgoDispatch>(algorithm);
    }
    return state;
}

void run_replay(void *state)
{
    static_cast<replay *>(state)->sequence->eval();
}

void close_replay(void *context, uint32_t *words)
{
    const std::unique_ptr<replay> state(static_cast<replay *>(context));
    state->manager.sequence()->eval<kp::OpTensorSyncLocal>(state->tensors);
    std::copy_n(state->tensors[0]->data<uint32_t>(), REPLAY_WORDS, words);
}

} // namespace

const replayer kompute_replayer = {open_replay, run_replay, close_replay};
