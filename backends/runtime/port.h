/* Runs the network inside a PMSIS application, under FreeRTOS or pulp-os. */
#include "pmsis.h"

#define GF_L1_START 0x10000000u
#define GF_L1_END 0x10010000u
#define GF_L2_START 0x1C000000u
#define GF_L2_END 0x1C080000u

static struct {
  int is_ready;
  struct pi_device *cluster;
  gapforge_config_t given; /* what the caller owns */
  void *l1, *l2;
  uint32_t flash, ram; /* the bases of the weights and of the arena in external memory */
} gf;

static int gf_lies_within(const void *buffer, uint32_t size, uint32_t start, uint32_t end) {
  return (uint32_t)buffer >= start && (uint32_t)buffer <= end && size <= end - (uint32_t)buffer;
}

static int gf_is_arena(const void *arena, uint32_t size, uint32_t start, uint32_t end) {
  return !arena || ((uint32_t)arena % 4 == 0 && gf_lies_within(arena, size, start, end));
}

struct gf_call {
  struct gf_job job;
  uint32_t events;         /* core 0's mask, as PMSIS has it */
  uint32_t posted, served; /* requests for external memory */
};

#if GF_EXTERNAL
#include "external.h"
#else
#define gf_open_external() GAPFORGE_OK
#define gf_close_external()
#define gf_external NULL
#endif

static void gf_free(void) {
  gf_close_external();
  if (gf.l2 && !gf.given.l2) pi_l2_free(gf.l2, GF_L2_BYTES);
  if (gf.l1 && !gf.given.l1) pmsis_l1_malloc_free(gf.l1, GF_L1_BYTES);
  memset(&gf, 0, sizeof gf);
}

static int gf_allocate(void) {
  gf.l1 = gf.given.l1 ? gf.given.l1 : pmsis_l1_malloc(GF_L1_BYTES);
  if (!gf.l1) return GAPFORGE_ERROR_L1;
  gf.l2 = gf.given.l2 || !GF_L2_BYTES ? gf.given.l2 : pi_l2_malloc(GF_L2_BYTES);
  if (!gf.l2 && GF_L2_BYTES > 0) return GAPFORGE_ERROR_L2;
  return gf_open_external();
}

static int gf_init(struct pi_device *cluster, const gapforge_config_t *config) {
  if (gf.is_ready || !pi_is_fc()) return GAPFORGE_ERROR_STATE;
  if (config) {
    if (!gf_is_arena(config->l1, GF_L1_BYTES, GF_L1_START, GF_L1_END) ||
        !gf_is_arena(config->l2, GF_L2_BYTES, GF_L2_START, GF_L2_END) ||
        config->ram_arena % 4 || (config->ram_arena && !config->ram))
      return GAPFORGE_ERROR_ARGUMENT;
    gf.given = *config;
  }
  gf.cluster = cluster;
  const int error = gf_allocate();
  if (error) gf_free();
  gf.is_ready = !error;
  return error;
}

static void gf_on_core(void *call) {
  const uint32_t events = GF_REGISTER(GF_EVENT_MASK);
  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_BARRIER;
  gf_walk(call);
  GF_REGISTER(GF_EVENT_MASK) = events;
}

static void gf_on_cluster(void *ports) {
  struct gf_call call;
  gf_describe(&call.job, gf.l1, gf.l2, gf.flash, gf.ram, ports);
  call.job.external = gf_external;
  call.events = GF_REGISTER(GF_EVENT_MASK);
  call.posted = call.served = 0;
  /* An interrupt can make a core skip the end of a hardware loop, and would find gp in use. */
  const int interrupts = disable_irq();
  pi_cl_team_fork(GF_CORES, gf_on_core, &call);
  restore_irq(interrupts);
}

static int gf_run(const uint32_t *ports) {
  if (!gf.is_ready) return GAPFORGE_ERROR_STATE;
  for (int i = 0; i < GF_PORT_COUNT; i++) {
    const struct gf_port *port = &gf_ports[i];
    if (port->in_ram ? ports[i] % 4 != 0
                     : !gf_lies_within((void *)ports[i], port->size, GF_L2_START, GF_L2_END))
      return GAPFORGE_ERROR_ARGUMENT;
  }
  if (!pi_is_fc()) {
    gf_on_cluster((void *)ports);
    return GAPFORGE_OK;
  }
  if (!gf.cluster) return GAPFORGE_ERROR_STATE;
  /* The controller's stack may lie where the cluster can't read it. */
  static struct pi_cluster_task task;
  static uint32_t copies[GF_PORT_COUNT];
  memcpy(copies, ports, sizeof copies);
  memset(&task, 0, sizeof task);
  pi_cluster_task(&task, gf_on_cluster, copies);
  task.stack_size = GF_STACK_BYTES;
  task.slave_stack_size = GF_WORKER_STACK_BYTES;
  return pi_cluster_send_task_to_cl(gf.cluster, &task) ? GAPFORGE_ERROR_L1 : GAPFORGE_OK;
}
