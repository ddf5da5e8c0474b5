/* A stand-in for the SDK's headers: the declarations that our C uses, to compile it against. */
#ifndef PMSIS_H
#define PMSIS_H
#include <stddef.h>
#include <stdint.h>

void *memset(void *, int, size_t), *memcpy(void *, const void *, size_t);
int printf(const char *, ...);
int pmsis_kickoff(void *), pi_is_fc(void), disable_irq(void);
void pmsis_exit(int), restore_irq(int), pi_bsp_init(void);
void *pi_l2_malloc(int), *pmsis_l1_malloc(uint32_t);
void pi_l2_free(void *, int), pmsis_l1_malloc_free(void *, int);
uint32_t pi_time_get_us(void);

enum { PI_PERF_CYCLES };
void pi_perf_conf(unsigned), pi_perf_reset(void), pi_perf_start(void), pi_perf_stop(void);
unsigned pi_perf_read(int);

struct pi_device { void *data; };
void pi_open_from_conf(struct pi_device *, void *);
typedef struct { int done; } pi_task_t;
pi_task_t *pi_task_block(pi_task_t *), *pi_task_callback(pi_task_t *, void (*)(void *), void *);
void pi_task_wait_on(pi_task_t *), pi_task_push(pi_task_t *), pi_yield(void);

struct pi_cluster_conf { int id; };
struct pi_cluster_task { uint32_t stack_size, slave_stack_size; };
void pi_cluster_conf_init(struct pi_cluster_conf *);
int pi_cluster_open(struct pi_device *), pi_cluster_close(struct pi_device *);
struct pi_cluster_task *pi_cluster_task(struct pi_cluster_task *, void (*)(void *), void *);
int pi_cluster_send_task_to_cl(struct pi_device *, struct pi_cluster_task *);
void pi_cl_team_fork(int, void (*)(void *), void *);

struct pi_hyperram_conf { int id; };
typedef struct { int done; } pi_cl_ram_req_t;
void pi_hyperram_conf_init(struct pi_hyperram_conf *), pi_ram_close(struct pi_device *);
int pi_ram_open(struct pi_device *), pi_ram_alloc(struct pi_device *, uint32_t *, uint32_t);
int pi_ram_free(struct pi_device *, uint32_t, uint32_t);
void pi_ram_read(struct pi_device *, uint32_t, void *, uint32_t);
void pi_ram_write(struct pi_device *, uint32_t, void *, uint32_t);
void pi_cl_ram_copy(struct pi_device *, uint32_t, void *, uint32_t, int, pi_cl_ram_req_t *);
void pi_cl_ram_copy_wait(pi_cl_ram_req_t *);

struct pi_hyperflash_conf { int id; };
struct pi_readfs_conf { struct { struct pi_device *flash; } fs; };
typedef struct { unsigned size; } pi_fs_file_t;
typedef struct { int done; } pi_cl_fs_req_t;
void pi_hyperflash_conf_init(struct pi_hyperflash_conf *), pi_flash_close(struct pi_device *);
int pi_flash_open(struct pi_device *), pi_fs_mount(struct pi_device *);
void pi_readfs_conf_init(struct pi_readfs_conf *), pi_fs_unmount(struct pi_device *);
pi_fs_file_t *pi_fs_open(struct pi_device *, const char *, int);
void pi_fs_close(pi_fs_file_t *);
int32_t pi_fs_copy(pi_fs_file_t *, uint32_t, void *, uint32_t, int32_t);
void pi_cl_fs_copy(pi_fs_file_t *, uint32_t, void *, uint32_t, int32_t, pi_cl_fs_req_t *);
int32_t pi_cl_fs_wait(pi_cl_fs_req_t *);

enum { PI_CAMERA_QVGA, PI_CAMERA_CMD_START, PI_CAMERA_CMD_STOP, PI_CAMERA_CMD_AEG_INIT };
struct pi_himax_conf { int format; };
void pi_himax_conf_init(struct pi_himax_conf *), pi_camera_close(struct pi_device *);
int32_t pi_camera_open(struct pi_device *), pi_camera_control(struct pi_device *, int, void *);
int32_t pi_camera_reg_set(struct pi_device *, uint32_t, uint8_t *);
void pi_camera_capture_async(struct pi_device *, void *, uint32_t, pi_task_t *);
#endif
