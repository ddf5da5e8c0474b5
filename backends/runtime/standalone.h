/* Runs the network once on a bare GAP8, and prints its cycles and the CRC of its outputs. */
#define INLINE static inline __attribute__((always_inline))

#define CLUSTER_SLEEP 0x0020403C
#define BARRIER_MEMBERS 0x00204200
#define BARRIER_TARGETS 0x0020420C
#define BARRIER_SLEEP 0x0020421C
#define CLUSTER_POWER 0x1A104070
#define CLUSTER_ISOLATION 0x1A10400C
#define CLUSTER_FETCH 0x10200008
#define CLUSTER_BOOT 0x10200040
#define CLUSTER_TIMER_CONTROL 0x10200400
#define CLUSTER_CACHE 0x10201400
#define CONTROLLER_SIGNAL 0x1B200E00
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

/* Requests for external memory, which core 0 posts and the controller serves in order. It lies in
   L1, behind the pages of commands, so that a look at it waits behind no transfer. */
struct queue {
  volatile uint32_t posted, served;
  struct {
    volatile uint32_t external; /* the address, with GF_EXTERNAL_WRITE or GF_EXTERNAL_FLASH */
    volatile uint32_t l2;       /* size << 17 | the address's low 19 bits */
  } requests[GF_REQUESTS];
};
#define QUEUE ((struct queue *)(gf_l1 + 632))
#define FINISHED (~0u) /* in place of a count of requests */

extern char gf_vectors[], gf_l1[];

/* The host writes the inputs here, and sets the flag to have the outputs printed too. Those that
   live in HyperRAM it appends to flash.bin. */
__attribute__((section(".data"), aligned(4))) uint8_t gf_port_data[GF_L2_PORT_BYTES];
__attribute__((section(".data"))) volatile uint32_t gf_print_outputs;

static char arena[GF_L2_BYTES] __attribute__((aligned(8)));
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

INLINE uint32_t gf_core(void) {
  uint32_t id;
  __asm__("csrr %0, 0xF14" : "=r"(id));
  return id;
}

/* Until a read of the event unit returns. */
INLINE void gf_sleep(uint32_t address) {
  __asm__ volatile(GF_SLEEP("%0, 0(%0)") : "+r"(address) : : "memory");
}

/* The simulator counts the time in a function of this name as a wait. */
static __attribute__((noinline)) void gf_external_wait(uint32_t count) {
  while ((QUEUE->served - count) & 0x8000) {}
}

static void gf_external(struct gf_job *job, const struct gf_external *command) {
  if (command->kind != GF_REQUEST) return gf_external_wait(command->argument);
  const uint32_t posted = QUEUE->posted, l2 = job->bases[GF_ARENA] + command->l2;
  QUEUE->requests[posted % GF_REQUESTS].external = job->bases[command->argument] + command->external;
  QUEUE->requests[posted % GF_REQUESTS].l2 = command->size << 17 | (l2 & 0x7FFFF);
  QUEUE->posted = posted + 1;
  GF_REGISTER(CONTROLLER_SIGNAL) = 1;
}

void gf_cluster(void) {
  uint32_t ports[GF_PORT_COUNT];
  for (int i = 0; i < GF_PORT_COUNT; i++)
    ports[i] = (gf_ports[i].in_ram ? 0 : (uint32_t)gf_port_data) + gf_ports[i].offset;
  struct gf_job job;
  gf_describe(&job, gf_l1, arena, 0, GF_RAM_PORT_BYTES, ports);
  job.external = GF_EXTERNAL ? gf_external : 0;
  QUEUE->posted = QUEUE->served = 0;

  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_BARRIER;
  GF_REGISTER(BARRIER_MEMBERS) = (1 << GF_CORES) - 1;
  GF_REGISTER(BARRIER_TARGETS) = (1 << GF_CORES) - 1;
  gf_sleep(BARRIER_SLEEP);
  if (gf_core() == 0) GF_REGISTER(CLUSTER_TIMER_CONTROL) = 3;
  const uint32_t end = gf_walk(&job);
  if (gf_core() == 0) {
    cycles = end;
    QUEUE->posted = FINISHED;
    GF_REGISTER(CONTROLLER_SIGNAL) = 1;
  }
  for (;;) gf_sleep(CLUSTER_SLEEP);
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
INLINE void copy(uint32_t external, uint32_t l2, uint32_t size) {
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
  for (int port = 0; port < GF_INPUT_COUNT; port++) {
    for (uint32_t i = 0; gf_ports[port].in_ram && i < gf_ports[port].size; i += sizeof passing) {
      pass((GF_FLASH_BYTES + gf_ports[port].offset + i) | GF_EXTERNAL_FLASH, gf_ports[port].size - i);
      pass((gf_ports[port].offset + i) | GF_EXTERNAL_WRITE, gf_ports[port].size - i);
    }
  }
}

static void serve(void) {
  for (uint32_t served = 0;;) {
    GF_REGISTER(CONTROLLER_EVENT_MASK) = 1;
    gf_sleep(CONTROLLER_SLEEP);
    for (uint32_t posted; (posted = QUEUE->posted) != served;) {
      if (!GF_EXTERNAL || posted == FINISHED) return;
      const uint32_t l2 = QUEUE->requests[served % GF_REQUESTS].l2;
      copy(QUEUE->requests[served % GF_REQUESTS].external, L2 | (l2 & 0x7FFFF), l2 >> 19 << 2);
      QUEUE->served = ++served;
    }
  }
}

static uint8_t output_byte(int port, uint32_t i) {
  if (!gf_ports[port].in_ram) return gf_port_data[gf_ports[port].offset + i];
  if (i % sizeof passing == 0) pass(gf_ports[port].offset + i, gf_ports[port].size - i);
  return ((volatile uint8_t *)passing)[i % sizeof passing];
}

void gf_controller(void) {
  GF_REGISTER(CONTROLLER_CACHE) = ~0u;
  if (GF_EXTERNAL) start_hyperbus();
  start_cluster();
  serve();

  uint32_t crc = ~0u;
  for (int port = GF_INPUT_COUNT; port < GF_PORT_COUNT; port++) {
    for (uint32_t i = 0; i < gf_ports[port].size; i++) {
      const uint8_t byte = output_byte(port, i);
      crc ^= byte;
      for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0xEDB88320 & -(crc & 1));
      if (gf_print_outputs) {
        if (i % 64 == 0) print("output ");
        print_number(byte, 16, 2);
        if (i % 64 == 63 || i + 1 == gf_ports[port].size) print("\n");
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
