/* Runs the network once on a bare GAP8, and prints its cycles and the CRC of its outputs. */
#include "gapforge_chip.h"
#include "gapforge_runtime.h"
#include "model.h"

#define CLUSTER_POWER 0x1A104070
#define CLUSTER_ISOLATION 0x1A10400C
#define CLUSTER_FETCH 0x10200008
#define CLUSTER_BOOT 0x10200040
#define CLUSTER_TIMER_CONTROL 0x10200400
#define CLUSTER_CACHE 0x10201400
#define CONTROLLER_SOC_EVENTS 0x1B200F00
#define CONTROLLER_CACHE 0x1B201400
#define CONTROLLER_EVENT_MASK 0x1B204000
#define CONTROLLER_SLEEP 0x1B20403C
#define CONSOLE (0x1A110000 + 128 * 32)
#define EXIT 0x1A1040A0
#define SOC_EVENT_MASK 0x1A106008
#define UDMA_CLOCKS 0x1A102780
#define HYPER 0x1A102180
#define HYPER_FLASH 0x01000000
#define HYPER_BURST 512 /* HyperRAM refreshes between bursts */
#define L2 0x1C000000

#define EXTERNAL (MODEL_FLASH_BYTES || MODEL_RAM_BYTES || MODEL_RAM_PORT_BYTES)
#define QUEUE ((struct gf_queue *)(gf_l1 + GF_QUEUE))
#define FINISHED (~0u) /* in place of a count of requests */

extern char gf_vectors[], gf_l1[];

static const uint32_t offsets[] = MODEL_PORT_OFFSETS, sizes[] = MODEL_PORT_SIZES;
static const uint8_t in_ram[] = MODEL_PORTS_IN_RAM;

/* The host writes the inputs here, and sets the flag to have the outputs printed too. Those that
   live in HyperRAM it appends to flash.bin. */
__attribute__((section(".data"), aligned(4))) uint8_t gf_ports[MODEL_PORT_BYTES];
__attribute__((section(".data"))) volatile uint32_t gf_print_outputs;

static volatile uint32_t cycles;
static uint32_t passing[16]; /* bytes on their way to or from HyperRAM */

/* A core starts at the 33rd word of the table. Every other word is a trap. */
__asm__(".pushsection .vectors, \"ax\"\n"
        ".option push\n.option norelax\n.option norvc\n"
        ".globl gf_vectors, _start\n"
        "gf_vectors:\n"
        ".rept 32\n j 2f\n.endr\n"
        "_start: j 1f\n"
        ".rept 3\n j 2f\n.endr\n"
        "1: csrr a0, 0xF14\n"
        "   la sp, gf_controller_stack\n"
        "   srli a1, a0, 5\n"
        "   bnez a1, 3f\n"
        "   lui a1, %hi(gf_stack_size)\n"
        "   addi a1, a1, %lo(gf_stack_size)\n"
        "   mul a1, a1, a0\n"
        "   la sp, gf_cluster_stacks\n"
        "   sub sp, sp, a1\n"
        "   j gf_cluster\n"
        "2: li a0, 1\n"
        "   j gf_exit\n"
        "3: j gf_controller\n"
        ".option pop\n.popsection");

void gf_exit(uint32_t status) {
  GF_REGISTER(EXIT) = 0x80000000 | status;
  for (;;) {}
}

void gf_cluster(void) {
  void *ports[MODEL_PORTS];
  for (int i = 0; i < MODEL_PORTS; i++) ports[i] = (void *)((in_ram[i] ? 0 : (uint32_t)gf_ports) + offsets[i]);

  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_BARRIER;
  GF_REGISTER(GF_BARRIER_MEMBERS) = (1 << GF_CORES) - 1;
  GF_REGISTER(GF_BARRIER_TARGETS) = (1 << GF_CORES) - 1;
  gf_barrier();
  if (gf_core() == 0) GF_REGISTER(CLUSTER_TIMER_CONTROL) = 3;
  const uint32_t end = model_run(ports, gf_l1, 0, MODEL_RAM_PORT_BYTES);
  if (gf_core() == 0) {
    cycles = end;
    QUEUE->posted = FINISHED;
    GF_REGISTER(GF_CONTROLLER_SIGNAL) = 1;
  }
  for (;;) gf_sleep(GF_EVENT_SLEEP);
}

static void print(const char *text) {
  while (*text) GF_REGISTER(CONSOLE) = *text++;
}

static void print_number(uint32_t value, uint32_t base, int digits) {
  if (digits > 1 || value >= base) print_number(value / base, base, digits - 1);
  GF_REGISTER(CONSOLE) = "0123456789abcdef"[value % base];
}

static void start_cluster(void) {
  static const uint16_t steps[] = {0x2201, 0x2601, 0x2609, 0x0609, 0x0209};
  for (int i = 0; i < 5; i++) GF_REGISTER(CLUSTER_POWER) = steps[i];
  GF_REGISTER(CLUSTER_ISOLATION) = 0;
  GF_REGISTER(CLUSTER_CACHE) = ~0u;
  for (int i = 0; i < GF_CORES; i++) GF_REGISTER(CLUSTER_BOOT + 4 * i) = (uint32_t)gf_vectors;
  GF_REGISTER(CLUSTER_FETCH) = (1 << GF_CORES) - 1;
}

/* `external` is as in a request. This keeps off the stack, which lies behind the cluster's DMA. */
GF_INLINE void copy(uint32_t external, uint32_t l2, uint32_t size) {
  const uint32_t channel = HYPER + (external & GF_EXTERNAL_WRITE) * 0x10;
  external = (external & ~3u) + (external & GF_EXTERNAL_FLASH ? HYPER_FLASH : 0);
  GF_REGISTER(CONTROLLER_EVENT_MASK) = 1u << 27;
  for (uint32_t done = 0; done < size; done += HYPER_BURST) {
    GF_REGISTER(HYPER + 0x20) = external + done;
    GF_REGISTER(channel) = l2 + done;
    GF_REGISTER(channel + 4) = size - done < HYPER_BURST ? size - done : HYPER_BURST;
    GF_REGISTER(channel + 8) = 0x14;
    do gf_sleep(CONTROLLER_SLEEP);
    while (!(GF_REGISTER(CONTROLLER_SOC_EVENTS) >> 31));
  }
}

static __attribute__((noinline)) void pass(uint32_t external, uint32_t left) {
  copy(external, (uint32_t)passing, left < sizeof passing ? (left + 3) & ~3u : sizeof passing);
}

static void start_hyperbus(void) {
  GF_REGISTER(UDMA_CLOCKS) = 1u << 3;
  GF_REGISTER(HYPER + 0x28) = 0;
  GF_REGISTER(HYPER + 0x34) = 4;
  GF_REGISTER(HYPER + 0x38) = HYPER_FLASH >> 24;
  GF_REGISTER(SOC_EVENT_MASK) = ~(3u << 6);
  for (int port = 0; port < MODEL_INPUTS; port++) {
    for (uint32_t i = 0; in_ram[port] && i < sizes[port]; i += sizeof passing) {
      pass((MODEL_FLASH_BYTES + offsets[port] + i) | GF_EXTERNAL_FLASH, sizes[port] - i);
      pass((offsets[port] + i) | GF_EXTERNAL_WRITE, sizes[port] - i);
    }
  }
}

static void serve(void) {
  for (uint32_t served = 0;;) {
    GF_REGISTER(CONTROLLER_EVENT_MASK) = 1;
    gf_sleep(CONTROLLER_SLEEP);
    for (uint32_t posted; (posted = QUEUE->posted) != served;) {
      if (!EXTERNAL || posted == FINISHED) return;
      const uint32_t l2 = QUEUE->requests[served % GF_REQUESTS].l2;
      copy(QUEUE->requests[served % GF_REQUESTS].external, L2 | (l2 & 0x7FFFF), l2 >> 19 << 2);
      QUEUE->served = ++served;
    }
  }
}

static uint8_t output_byte(int port, uint32_t i) {
  if (!in_ram[port]) return gf_ports[offsets[port] + i];
  if (i % sizeof passing == 0) pass(offsets[port] + i, sizes[port] - i);
  return ((volatile uint8_t *)passing)[i % sizeof passing];
}

void gf_controller(void) {
  GF_REGISTER(CONTROLLER_CACHE) = ~0u;
  if (EXTERNAL) start_hyperbus();
  start_cluster();
  serve();

  uint32_t crc = ~0u;
  for (int port = MODEL_INPUTS; port < MODEL_PORTS; port++) {
    for (uint32_t i = 0; i < sizes[port]; i++) {
      const uint8_t byte = output_byte(port, i);
      crc ^= byte;
      for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0xEDB88320 & -(crc & 1));
      if (gf_print_outputs) {
        if (i % 64 == 0) print("output ");
        print_number(byte, 16, 2);
        if (i % 64 == 63 || i + 1 == sizes[port]) print("\n");
      }
    }
  }
  print("cycles ");
  print_number(cycles, 10, 1);
  print("\ncrc32 ");
  print_number(~crc, 16, 8);
  print("\n");
  gf_exit(0);
}
