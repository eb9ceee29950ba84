/* real_env.h: env.h on a real machine: its clocks, its disk, and threads beside a libuv loop. */
#ifndef WN_SERVER_REAL_ENV_H
#define WN_SERVER_REAL_ENV_H

#include <uv.h>

#include "base/env.h"

/* Reports go to standard error, up to `level`. */
wn_env *wn_real_env_new(uv_loop_t *loop, wn_level level, bool logs_json);

/* Joins the threads, with no job out. The loop must then run once more, which frees it. */
void wn_real_env_close(wn_env *env);

/* Fills in the disk calls. */
void wn_real_disk_install(wn_env *env);

#endif
