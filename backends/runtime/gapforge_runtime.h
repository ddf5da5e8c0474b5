/* A network is a list of commands, which all cores walk together. */
#ifndef GAPFORGE_RUNTIME_H
#define GAPFORGE_RUNTIME_H

#include <stdint.h>

/* The low byte of a command's first word. backends/commands.py has the layouts. One bit each,
   because a jump table would be read from L2, behind every running transfer. */
enum { GF_LAUNCH = 1, GF_START = 2, GF_WAIT = 4, GF_BARRIER = 8, GF_JUMP = 16, GF_END = 32 };

#define GF_OPERANDS 4
#define GF_SLOTS 4

/* Lives in L1, as on a cluster core's stack. */
struct gf_job {
  uint32_t l1;           /* the word-aligned arena, which starts with room for the commands */
  uint32_t page;         /* the size of the first page of commands */
  const uint32_t *bases; /* the addresses in L2 that transfers start from; first, the commands */
  volatile uint32_t clock; /* core 0's reading of the cluster's timer after the latest barrier */
};

/* Runs a `struct gf_job` on every core, and ends in a barrier. */
void gf_run(void *job);

#endif
