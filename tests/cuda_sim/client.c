#include "client.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

test_driver cu;
const sim_hooks *sim;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    bool skipped = !getenv("INSITU_TEST_REQUIRE");
    printf("%s for want of %s\n", skipped ? "SKIPPED" : "FAILED", what);
    exit(skipped ? TEST_SKIPPED : EXIT_FAILURE);
}

static void *find_function(void *library, const char *name, int version)
{
    PFN_cuGetProcAddress_v12000 find =
        (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    void *address = NULL;
    require(find && find(name, &address, version, 0, NULL) == CUDA_SUCCESS && address, name);
    return address;
}

CUcontext test_load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    require(library, "libcuda.so.1");
#define LOAD(field, name, version)                                                                 \
    cu.field = (PFN_##name##_v##version)find_function(library, #name, version);
    INSITU_CUDA_FUNCTIONS(LOAD)
    INSITU_CUDA_TEST_FUNCTIONS(LOAD)
#undef LOAD
    sim = dlsym(library, "cuda_sim_hooks");
    CUcontext context = NULL;
    require(cu.init(0) == CUDA_SUCCESS && cu.context_retain(&context, 0) == CUDA_SUCCESS,
            "a CUDA device");
    return context;
}
