/* A network is a list of commands, which all cores walk together. */
#ifndef GAPFORGE_RUNTIME_H
#define GAPFORGE_RUNTIME_H

#include <stdint.h>

/* The low byte of a command's first word. backends/commands.py has the layouts. One bit each,
   because a jump table would be read from L2, behind every running transfer. */
enum {
  GF_LAUNCH = 1,
  GF_START = 2,
  GF_WAIT = 4,
  GF_BARRIER = 8,
  GF_JUMP = 16,
  GF_END = 32,
  GF_REQUEST = 64,
  GF_AWAIT = 128
};

/* What the offsets in commands start from. Each port has a base of its own, from GF_PORTS on. */
enum { GF_COMMANDS, GF_CONSTANTS, GF_ARENA, GF_FLASH, GF_RAM, GF_PORTS };

#define GF_OPERANDS 4
#define GF_SLOTS 4
/* Where the queue lies in the L1 arena. Without external memory, commands take its place. */
#define GF_QUEUE 632

/* Lives in L1, as on a cluster core's stack. */
struct gf_job {
  uint32_t l1;           /* the word-aligned arena, which starts with room for the commands */
  uint32_t page;         /* the size of the first page of commands */
  uint32_t kernels;      /* the address of the first */
  const uint32_t *bases;
  volatile uint32_t clock; /* core 0's reading of the cluster's timer after the latest barrier */
};

/* Runs a `struct gf_job` on every core, and ends in a barrier. */
void gf_run(void *job);

#endif
