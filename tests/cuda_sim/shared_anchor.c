#include "block.h"

char *insitu_sim_shared_anchor(void)
{
    static _Thread_local _Alignas(256) char anchor;
    return &anchor;
}
