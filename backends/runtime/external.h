/* HyperFlash and HyperRAM, through PMSIS. The weights are copied to HyperRAM once: it is faster,
   and FreeRTOS serves it from interrupts, so a run may start from within a callback. */
#include "bsp/flash/hyperflash.h"
#include "bsp/fs.h"
#include "bsp/fs/readfs.h"
#include "bsp/ram/hyperram.h"

/* Each opening of the HyperRAM has an allocator of its own, so all networks share one. */
__attribute__((weak)) struct gf_shared_ram {
  struct pi_device device;
  struct pi_hyperram_conf conf;
  int users;
} gapforge_shared_ram = {.users = 0};

static struct {
  struct pi_device *ram, *fs, own_fs, flash;
  struct pi_readfs_conf fs_conf;
  struct pi_hyperflash_conf flash_conf;
  pi_fs_file_t *file;
  int has_flash, has_copy, has_arena;
  int reads_file; /* the requests that are under way do */
  union {
    pi_cl_ram_req_t ram;
    pi_cl_fs_req_t file;
  } requests[GF_REQUESTS];
} gf_l3;

static int gf_open_ram(void) {
  struct gf_shared_ram *shared = &gapforge_shared_ram;
  if (!gf.given.ram) {
    if (!shared->users) {
      pi_hyperram_conf_init(&shared->conf);
      pi_open_from_conf(&shared->device, &shared->conf);
      if (pi_ram_open(&shared->device)) return GAPFORGE_ERROR_DEVICE;
    }
    shared->users++;
  }
  gf_l3.ram = gf.given.ram ? gf.given.ram : &shared->device;
  gf.ram = gf.given.ram_arena;
  if (gf.ram || !GF_RAM_BYTES) return GAPFORGE_OK;
  gf_l3.has_arena = !pi_ram_alloc(gf_l3.ram, &gf.ram, GF_RAM_BYTES);
  return gf_l3.has_arena ? GAPFORGE_OK : GAPFORGE_ERROR_RAM;
}

#if GF_FLASH_BYTES
static int gf_open_file(void) {
  if (!gf.given.fs) {
    pi_hyperflash_conf_init(&gf_l3.flash_conf);
    pi_open_from_conf(&gf_l3.flash, &gf_l3.flash_conf);
    if (pi_flash_open(&gf_l3.flash)) return GAPFORGE_ERROR_DEVICE;
    gf_l3.has_flash = 1;
    pi_readfs_conf_init(&gf_l3.fs_conf);
    gf_l3.fs_conf.fs.flash = &gf_l3.flash;
    pi_open_from_conf(&gf_l3.own_fs, &gf_l3.fs_conf);
    if (pi_fs_mount(&gf_l3.own_fs)) return GAPFORGE_ERROR_WEIGHTS;
  }
  gf_l3.fs = gf.given.fs ? gf.given.fs : &gf_l3.own_fs;
  gf_l3.file = pi_fs_open(gf_l3.fs, GF_WEIGHTS_FILE, 0);
  return gf_l3.file ? GAPFORGE_OK : GAPFORGE_ERROR_WEIGHTS;
}
#endif

static void gf_close_file(void) {
  if (gf_l3.file) pi_fs_close(gf_l3.file);
  if (gf_l3.fs == &gf_l3.own_fs) pi_fs_unmount(gf_l3.fs);
  if (gf_l3.has_flash) pi_flash_close(&gf_l3.flash);
  gf_l3.file = NULL;
  gf_l3.fs = NULL;
  gf_l3.has_flash = 0;
}

static int gf_open_external(void) {
  int error = gf_open_ram();
#if GF_FLASH_BYTES
  if (error || (error = gf_open_file())) return error;
  /* The file ends in a digest, which tells it from that of an earlier compile. */
  static uint32_t digest;
  if (gf_l3.file->size != GF_FLASH_BYTES + sizeof digest) return GAPFORGE_ERROR_WEIGHTS;
  pi_fs_copy(gf_l3.file, GF_FLASH_BYTES, &digest, sizeof digest, 1);
  if (digest != GF_WEIGHTS_DIGEST) return GAPFORGE_ERROR_WEIGHTS;
  if (gf.given.weights_in_flash || !GF_WEIGHTS_FIT_RAM) return GAPFORGE_OK;

  if (pi_ram_alloc(gf_l3.ram, &gf.flash, GF_FLASH_BYTES)) return GAPFORGE_ERROR_RAM;
  gf_l3.has_copy = 1;
  const uint32_t chunk = GF_L2_BYTES < 16384 ? GF_L2_BYTES : 16384;
  for (uint32_t done = 0; done < GF_FLASH_BYTES; done += chunk) {
    const uint32_t size = GF_FLASH_BYTES - done < chunk ? GF_FLASH_BYTES - done : chunk;
    pi_fs_copy(gf_l3.file, done, gf.l2, size, 1);
    pi_ram_write(gf_l3.ram, gf.flash + done, gf.l2, size);
  }
  gf_close_file();
#endif
  return error;
}

static void gf_close_external(void) {
  struct gf_shared_ram *shared = &gapforge_shared_ram;
  gf_close_file();
  if (gf_l3.has_copy) pi_ram_free(gf_l3.ram, gf.flash, GF_FLASH_BYTES);
  if (gf_l3.has_arena) pi_ram_free(gf_l3.ram, gf.ram, GF_RAM_BYTES);
  if (gf_l3.ram && !gf.given.ram && !--shared->users) pi_ram_close(&shared->device);
  memset(&gf_l3, 0, sizeof gf_l3);
}

static void gf_await(struct gf_call *call, uint32_t count) {
  for (; (call->served - count) & 0x8000; call->served++) {
    const uint32_t slot = call->served % GF_REQUESTS;
    if (gf_l3.reads_file) pi_cl_fs_wait(&gf_l3.requests[slot].file);
    else pi_cl_ram_copy_wait(&gf_l3.requests[slot].ram);
  }
}

static void gf_external(struct gf_job *job, const struct gf_external *command) {
  struct gf_call *call = (struct gf_call *)job;
  GF_REGISTER(GF_EVENT_MASK) = call->events;
  if (command->kind == GF_REQUEST) {
    const uint32_t external = job->bases[command->argument] + (command->external & ~3u);
    void *l2 = (void *)(job->bases[GF_ARENA] + command->l2);
    const int reads_file = command->external & GF_EXTERNAL_FLASH && gf_l3.file;
    /* Each driver keeps its own requests in order, but not those of the other. */
    if (reads_file != gf_l3.reads_file) gf_await(call, call->posted);
    gf_l3.reads_file = reads_file;
    const uint32_t slot = call->posted++ % GF_REQUESTS;
    if (reads_file)
      pi_cl_fs_copy(gf_l3.file, external, l2, command->size, 1, &gf_l3.requests[slot].file);
    else
      pi_cl_ram_copy(gf_l3.ram, external, l2, command->size,
                     !(command->external & GF_EXTERNAL_WRITE), &gf_l3.requests[slot].ram);
  } else {
    gf_await(call, command->argument);
  }
  GF_REGISTER(GF_EVENT_MASK) = GF_EVENT_BARRIER;
}
