/* Preloaded under LeakSanitizer. Vulkan's loader unloads its driver and layers, and leaks.supp
 * could then not name them. */
#include <dlfcn.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int dlclose(void *library)
{
    (void)library;
    return 0;
}
