#include "gapforge_runtime.h"

#include "gapforge_chip.h"

struct launch {
  uint8_t kind, extra, rotation, unused;
  uint16_t share, inner;
  uint32_t kernel;
  struct {
    uint16_t offset, outer_step, inner_step;
  } operands[GF_OPERANDS];
};

struct start {
  uint8_t kind, slot;
  uint16_t base;
  uint32_t command, l1, l2, rows;
};

struct request {
  uint8_t kind, unused;
  uint16_t base;
  uint32_t external, l2, size;
};

struct sync {
  uint8_t kind, slot;
  uint16_t target;
} __attribute__((aligned(4)));

/* A kernel keeps sp, gp and tp, and may overwrite every other register. */
GF_INLINE void call(const struct launch *launch, uint32_t l1, uint32_t kernel, uint32_t outer,
                    uint32_t inner, uint32_t count) {
#define OPERAND(i)                                                            \
  (l1 + launch->operands[i].offset + outer * launch->operands[i].outer_step + \
   inner * launch->operands[i].inner_step)
  register uint32_t a0 __asm__("a0") = count;
  register uint32_t a1 __asm__("a1") = OPERAND(0);
  register uint32_t a2 __asm__("a2") = OPERAND(1);
  register uint32_t a3 __asm__("a3") = OPERAND(2);
  register uint32_t a4 __asm__("a4") = OPERAND(3);
  register uint32_t a5 __asm__("a5") = kernel;
  __asm__ volatile("nop\n\tjalr a5" /* no load may come directly before a jalr */
                   : "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(a4), "+r"(a5)
                   :
                   : "memory", "ra", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "s0",
                     "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11");
}

/* Each core takes a run of the items, and calls the kernel once for each outer index in it. */
GF_INLINE void take_share(const struct launch *launch, uint32_t l1, const struct gf_job *job) {
  uint32_t rank = (launch->rotation - gf_core()) % GF_CORES;
  uint32_t left = launch->share + (rank < launch->extra);
  if (!left) return;
  uint32_t inner = rank * launch->share + (rank < launch->extra ? rank : launch->extra);
  uint32_t outer = 0;
  if (inner >= launch->inner) {
    outer = inner / launch->inner;
    inner -= outer * launch->inner;
  }
  do {
    uint32_t count = launch->inner - inner < left ? launch->inner - inner : left;
    left -= count;
    call(launch, l1, job->kernels + launch->kernel, outer++, inner, count);
    inner = 0;
  } while (left);
}

void gf_run(void *argument) {
  struct gf_job *job = argument;
  const uint32_t l1 = job->l1;
  uint32_t ids[GF_SLOTS];
  /* Only the first page is fetched here. Each page has the commands that fetch the next. */
  const struct sync opening = {GF_WAIT | GF_BARRIER | GF_JUMP, 0, 0};
  const uint8_t *command = &opening.kind;
  struct gf_queue *queue = (struct gf_queue *)(l1 + GF_QUEUE);
  if (gf_core() == 0) {
    ids[0] = gf_dma_start(job->page | GF_DMA_TO_L1, l1, job->bases[GF_COMMANDS], 0);
    queue->posted = queue->served = 0;
  }

  for (;;) {
    const uint32_t kind = *command;
    if (kind & GF_LAUNCH) {
      take_share((const struct launch *)command, l1, job);
      command += sizeof(struct launch);
    } else if (kind & GF_START) {
      const struct start *start = (const struct start *)command;
      if (gf_core() == 0)
        ids[start->slot] = gf_dma_start(start->command, l1 + start->l1,
                                        job->bases[start->base] + start->l2, start->rows);
      command += sizeof(struct start);
    } else if (__builtin_expect(kind >= GF_REQUEST, 0)) {
      const struct request *request = (const struct request *)command;
      if (kind & GF_AWAIT) {
        if (gf_core() == 0) gf_external_wait(queue, ((const struct sync *)command)->target);
        command += sizeof(struct sync);
      } else {
        if (gf_core() == 0)
          gf_external_start(queue, job->bases[request->base] + request->external,
                            job->bases[GF_ARENA] + request->l2, request->size);
        command += sizeof *request;
      }
    } else {
      const struct sync *sync = (const struct sync *)command;
      /* Read before the barrier: after it, core 0 may start to overwrite this page. */
      command = kind & GF_JUMP ? (const uint8_t *)(l1 + sync->target) : command + sizeof *sync;
      if (kind & GF_WAIT && gf_core() == 0) gf_dma_wait(ids[sync->slot]);
      if (kind & GF_BARRIER) {
        gf_barrier();
        if (gf_core() == 0) job->clock = gf_clock();
      }
      if (kind & GF_END) return;
    }
  }
}
