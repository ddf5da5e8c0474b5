/* The chip's services, on bare metal. A port to an operating system replaces this header. */
#ifndef GAPFORGE_CHIP_H
#define GAPFORGE_CHIP_H

#include <stdint.h>

#define GF_CORES 8
#define GF_INLINE static inline __attribute__((always_inline))
#define GF_REGISTER(address) (*(volatile uint32_t *)(address))

#define GF_EVENT_UNIT 0x00204000
#define GF_EVENT_MASK (GF_EVENT_UNIT + 0x00)
#define GF_EVENT_SLEEP (GF_EVENT_UNIT + 0x3C)
#define GF_BARRIER_MEMBERS (GF_EVENT_UNIT + 0x200)
#define GF_BARRIER_TARGETS (GF_EVENT_UNIT + 0x20C)
#define GF_BARRIER_SLEEP (GF_EVENT_UNIT + 0x21C)
#define GF_EVENT_DMA (1u << 8)
#define GF_EVENT_BARRIER (1u << 16)

#define GF_TIMER 0x10200408

#define GF_DMA_QUEUE 0x00204400
#define GF_DMA_STATUS 0x00204404
#define GF_DMA_TO_L1 (1u << 16)
#define GF_DMA_INCREMENT (1u << 17)
#define GF_DMA_2D (1u << 18)
#define GF_DMA_EVENT (1u << 19)

#define GF_CONTROLLER_SIGNAL 0x1B200E00

GF_INLINE uint32_t gf_core(void) {
  uint32_t id;
  __asm__("csrr %0, 0xF14" : "=r"(id));
  return id & 31;
}

GF_INLINE uint32_t gf_clock(void) { return GF_REGISTER(GF_TIMER); }

/* Sleeps until a read of the event unit returns. The word is `p.elw a5, 0(a5)`. */
GF_INLINE void gf_sleep(uint32_t address) {
  register uint32_t a5 __asm__("a5") = address;
  __asm__ volatile(".word 0x0007E783" : "+r"(a5) : : "memory");
}

GF_INLINE void gf_barrier(void) { gf_sleep(GF_BARRIER_SLEEP); }

/* Runs `task` on all cores. Every core of the cluster calls this, as none has a dispatcher. */
GF_INLINE void gf_fork(void (*task)(void *), void *argument) { task(argument); }

/* Only core 0 uses the DMA. `command` is the size with GF_DMA_TO_L1 and GF_DMA_2D as needed;
   `rows` is stride << 16 | length. Returns an id that must be waited for once. */
GF_INLINE uint32_t gf_dma_start(uint32_t command, uint32_t l1, uint32_t l2, uint32_t rows) {
  uint32_t id = GF_REGISTER(GF_DMA_QUEUE);
  GF_REGISTER(GF_DMA_QUEUE) = command | GF_DMA_INCREMENT | GF_DMA_EVENT;
  GF_REGISTER(GF_DMA_QUEUE) = l1;
  GF_REGISTER(GF_DMA_QUEUE) = l2;
  if (command & GF_DMA_2D) GF_REGISTER(GF_DMA_QUEUE) = rows;
  return id;
}

GF_INLINE void gf_dma_wait(uint32_t id) {
  /* With the DMA's event left unmasked, the core would leave its next barrier early. */
  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_DMA;
  while (GF_REGISTER(GF_DMA_STATUS) & 1u << id) gf_sleep(GF_EVENT_SLEEP);
  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_BARRIER;
  GF_REGISTER(GF_DMA_STATUS) = 1u << id;
}

/* Requests for external memory, which core 0 posts and the controller serves in order. It lies in
   L1, so that a look at it waits behind no transfer. */
#define GF_REQUESTS 16
#define GF_EXTERNAL_WRITE 1u
#define GF_EXTERNAL_FLASH 2u
struct gf_queue {
  volatile uint32_t posted, served;
  struct {
    volatile uint32_t external; /* the address, with GF_EXTERNAL_WRITE or GF_EXTERNAL_FLASH */
    volatile uint32_t l2;       /* size << 17 | the address's low 19 bits */
  } requests[GF_REQUESTS];
};

/* Addresses and the size are whole words, and the size is below 32 KiB. At most GF_REQUESTS are
   posted and not yet waited for. */
GF_INLINE void gf_external_start(struct gf_queue *queue, uint32_t external, uint32_t l2,
                                 uint32_t size) {
  const uint32_t posted = queue->posted;
  queue->requests[posted % GF_REQUESTS].external = external;
  queue->requests[posted % GF_REQUESTS].l2 = size << 17 | (l2 & 0x7FFFF);
  queue->posted = posted + 1;
  GF_REGISTER(GF_CONTROLLER_SIGNAL) = 1;
}

/* Until the first `count` requests are served, modulo 2**16. */
static __attribute__((noinline, unused)) void gf_external_wait(struct gf_queue *queue,
                                                               uint32_t count) {
  while ((queue->served - count) & 0x8000) {}
}

#endif
