/* Runs the network once on a bare GAP8, and prints its cycles and the CRC of its outputs. */
#include "gapforge_chip.h"
#include "model.h"

#define CLUSTER_POWER 0x1A104070
#define CLUSTER_ISOLATION 0x1A10400C
#define CLUSTER_FETCH 0x10200008
#define CLUSTER_BOOT 0x10200040
#define CLUSTER_TIMER_CONTROL 0x10200400
#define CLUSTER_CACHE 0x10201400
#define CONTROLLER_SIGNAL 0x1B200E00
#define CONTROLLER_CACHE 0x1B201400
#define CONTROLLER_EVENT_MASK 0x1B204000
#define CONTROLLER_SLEEP 0x1B20403C
#define CONSOLE (0x1A110000 + 128 * 32)
#define EXIT 0x1A1040A0

extern char gf_vectors[], gf_l1[];

/* The host writes the inputs here, and sets the flag to have the outputs printed too. */
__attribute__((section(".data"), aligned(4))) uint8_t gf_ports[MODEL_PORT_BYTES];
__attribute__((section(".data"))) volatile uint32_t gf_print_outputs;

static volatile uint32_t cycles;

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
  static const uint32_t offsets[] = MODEL_PORT_OFFSETS;
  void *ports[MODEL_PORTS];
  for (int i = 0; i < MODEL_PORTS; i++) ports[i] = gf_ports + offsets[i];

  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_BARRIER;
  GF_REGISTER(GF_BARRIER_MEMBERS) = (1 << GF_CORES) - 1;
  GF_REGISTER(GF_BARRIER_TARGETS) = (1 << GF_CORES) - 1;
  gf_barrier();
  if (gf_core() == 0) GF_REGISTER(CLUSTER_TIMER_CONTROL) = 3;
  const uint32_t end = model_run(ports, gf_l1);
  if (gf_core() == 0) {
    cycles = end;
    GF_REGISTER(CONTROLLER_SIGNAL) = 1;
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

void gf_controller(void) {
  static const uint32_t offsets[] = MODEL_PORT_OFFSETS, sizes[] = MODEL_PORT_SIZES;
  GF_REGISTER(CONTROLLER_CACHE) = ~0u;
  GF_REGISTER(CONTROLLER_EVENT_MASK) = 1;
  start_cluster();
  gf_sleep(CONTROLLER_SLEEP);

  uint32_t crc = ~0u;
  for (int port = MODEL_INPUTS; port < MODEL_PORTS; port++) {
    for (uint32_t i = 0; i < sizes[port]; i++) {
      const uint8_t byte = gf_ports[offsets[port] + i];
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
