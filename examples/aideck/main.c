/* Classifies what the AI-deck's camera sees. The network itself crops and resizes the frame. */
#include "pmsis.h"

#include "bsp/bsp.h"
#include "bsp/camera.h"
#include "bsp/camera/himax.h"
#include "classifier_network.h"

#ifndef FRAMES
#define FRAMES 0 /* to classify before the program ends, or 0 for no end */
#endif

#define HIMAX_ORIENTATION 0x0101
#define HIMAX_FLIP_BOTH 3 /* the sensor is mounted upside down */

static struct pi_device camera, cluster;
static classifier_input0_t frame[CLASSIFIER_INPUT0_ELEMENTS] __attribute__((aligned(4)));
static classifier_output0_t scores[CLASSIFIER_OUTPUT0_ELEMENTS];

static void require(int error, const char *step) {
  if (!error) return;
  printf("%s gave error %d\n", step, error);
  pmsis_exit(1);
}

static void open_camera(void) {
  static struct pi_himax_conf conf;
  pi_himax_conf_init(&conf);
  conf.format = PI_CAMERA_QVGA;
  pi_open_from_conf(&camera, &conf);
  require(pi_camera_open(&camera), "pi_camera_open");

  static uint8_t orientation = HIMAX_FLIP_BOTH;
  pi_camera_control(&camera, PI_CAMERA_CMD_START, NULL);
  pi_camera_reg_set(&camera, HIMAX_ORIENTATION, &orientation);
  pi_camera_control(&camera, PI_CAMERA_CMD_STOP, NULL);
  pi_camera_control(&camera, PI_CAMERA_CMD_AEG_INIT, NULL);
}

/* The buffer is queued before the sensor starts, so that it begins with a frame's first pixel. */
static void capture(void) {
  static pi_task_t captured;
  pi_camera_capture_async(&camera, frame, sizeof frame, pi_task_block(&captured));
  pi_camera_control(&camera, PI_CAMERA_CMD_START, NULL);
  pi_task_wait_on(&captured);
  pi_camera_control(&camera, PI_CAMERA_CMD_STOP, NULL);
}

static void classify(void) {
  static struct pi_cluster_conf conf;
  pi_cluster_conf_init(&conf);
  pi_open_from_conf(&cluster, &conf);
  require(pi_cluster_open(&cluster), "pi_cluster_open");
  require(classifier_init(&cluster, NULL), "classifier_init");
  open_camera();

  for (unsigned count = 0; !FRAMES || count != FRAMES; count++) {
    capture();
    const uint32_t start = pi_time_get_us();
    require(classifier_run(frame, scores), "classifier_run");
    const uint32_t time = pi_time_get_us() - start;

    int best = 0;
    for (int i = 1; i < CLASSIFIER_OUTPUT0_ELEMENTS; i++)
      if (scores[i] > scores[best]) best = i;
    const float score = CLASSIFIER_OUTPUT0_SCALE * (scores[best] - CLASSIFIER_OUTPUT0_ZERO_POINT);
    printf("frame %u: class %d, %d%%, in %u us\n", count, best, (int)(100 * score), (unsigned)time);
  }

  pi_camera_close(&camera);
  classifier_free();
  pi_cluster_close(&cluster);
  pmsis_exit(0);
}

int main(void) {
  pi_bsp_init();
  return pmsis_kickoff((void *)classify);
}
