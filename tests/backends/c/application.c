/* Two networks with weights in flash, in one application. `frame.h` has the frame. */
#include "pmsis.h"

#include "bsp/flash/hyperflash.h"
#include "bsp/fs/readfs.h"
#include "bsp/ram/hyperram.h"
#include "cameraKernels.h"
#include "other_network.h"

#define EXPECT(value, expected)                                    \
  do {                                                             \
    const int actual = (value);                                    \
    if (actual != (expected)) {                                    \
      printf("FAIL: line %d gave %d\n", __LINE__, actual);         \
      pmsis_exit(1);                                               \
    }                                                              \
  } while (0)

AT_HYPERFLASH_FS_EXT_ADDR_TYPE camera_L3_Flash = 0;

static unsigned char frame[CAMERA_INPUT0_BYTES] = {
#include "frame.h"
};
static signed short wide[CAMERA_OUTPUT0_ELEMENTS];
static other_output0_t scores[OTHER_OUTPUT0_ELEMENTS];
static struct pi_device cluster;
static struct pi_cluster_task task;
static volatile int is_done;

static void on_cluster(void *unused) { cameraCNN(frame, wide); }

/* As Bitcraze's classifier does, this waits for the cluster from within a callback. */
static void on_frame(void *unused) {
  pi_cluster_task(&task, on_cluster, NULL);
  task.stack_size = CAMERA_STACK_BYTES + 64;
  task.slave_stack_size = CAMERA_WORKER_STACK_BYTES;
  EXPECT(pi_cluster_send_task_to_cl(&cluster, &task), 0);
  printf("vendor");
  for (int i = 0; i < CAMERA_OUTPUT0_ELEMENTS; i++) printf(" %d", wide[i]);
  printf("\n");
  is_done = 1;
}

static void run_camera(void) {
  static pi_task_t event;
  is_done = 0;
  memset(wide, 0xAA, sizeof wide);
  pi_task_push(pi_task_callback(&event, on_frame, NULL));
  while (!is_done) pi_yield();
}

static void run_other(void) {
  memset(scores, 0xAA, sizeof scores);
  EXPECT(other_run((const other_input0_t *)frame + 25001, scores), GAPFORGE_OK);
  printf("other");
  for (int i = 0; i < OTHER_OUTPUT0_ELEMENTS; i++) printf(" %d", scores[i]);
  printf("\n");
}

static void open_devices(gapforge_config_t *config) {
  static struct pi_device ram, flash, fs;
  static struct pi_hyperram_conf ram_conf;
  static struct pi_hyperflash_conf flash_conf;
  static struct pi_readfs_conf fs_conf;
  pi_hyperram_conf_init(&ram_conf);
  pi_open_from_conf(config->ram = &ram, &ram_conf);
  EXPECT(pi_ram_open(&ram) || pi_ram_alloc(&ram, &config->ram_arena, OTHER_RAM_BYTES), 0);
  pi_hyperflash_conf_init(&flash_conf);
  pi_open_from_conf(&flash, &flash_conf);
  pi_readfs_conf_init(&fs_conf);
  fs_conf.fs.flash = &flash;
  pi_open_from_conf(config->fs = &fs, &fs_conf);
  EXPECT(pi_flash_open(&flash) || pi_fs_mount(&fs), 0);
}

static void test(void) {
  static struct pi_cluster_conf conf;
  pi_cluster_conf_init(&conf);
  pi_open_from_conf(&cluster, &conf);
  EXPECT(pi_cluster_open(&cluster), 0);

  EXPECT(other_run((const other_input0_t *)frame, scores), GAPFORGE_ERROR_STATE);
  EXPECT(other_reset(), GAPFORGE_ERROR_STATE);
  gapforge_config_t config = {.l1 = frame};
  EXPECT(other_init(&cluster, &config), GAPFORGE_ERROR_ARGUMENT);
  void *hog = pmsis_l1_malloc(60000);
  EXPECT(other_init(&cluster, NULL), GAPFORGE_ERROR_L1);
  pmsis_l1_malloc_free(hog, 60000);

  void *unused_l1 = pmsis_l1_malloc(CAMERA_L1_BYTES);
  pmsis_l1_malloc_free(unused_l1, CAMERA_L1_BYTES);

  EXPECT(cameraCNN_Construct(), GAPFORGE_OK);
  EXPECT(other_init(&cluster, NULL), GAPFORGE_OK);
  EXPECT(other_init(&cluster, NULL), GAPFORGE_ERROR_STATE);
  EXPECT(other_run(NULL, scores), GAPFORGE_ERROR_ARGUMENT);
  run_camera();
  run_other();
  EXPECT(other_reset(), GAPFORGE_OK);
  other_free();
  run_camera();
  EXPECT(cameraCNN_Destruct(), GAPFORGE_OK);

  config.l1 = pmsis_l1_malloc(CAMERA_L1_BYTES);
  config.l2 = pi_l2_malloc(CAMERA_L2_BYTES + OTHER_L2_BYTES);
  config.weights_in_flash = 1;
  open_devices(&config);
  EXPECT(config.l1 == unused_l1 && config.l2, 1);
  EXPECT(other_init(&cluster, &config), GAPFORGE_OK);
  run_other();
  other_free();
  other_free();
  config.weights_in_flash = 0;
  EXPECT(other_init(&cluster, &config), GAPFORGE_OK);
  run_other();
  printf("PASS\n");
  pmsis_exit(0);
}

int main(void) { return pmsis_kickoff((void *)test); }
