# With the SDK's environment for the AI-deck: make all run
MODEL ?= ../digits.tflite
MODEL_OPTIONS ?=
GAPFORGE ?= gapforge

PMSIS_OS ?= freertos
APP = aideck
APP_SRCS += main.c
APP_CFLAGS += -O2

include network/classifier.mk
include $(RULES_DIR)/pmsis_rules.mk

# The budgets leave room for the stacks, and for an application that also talks to the drone.
network/classifier.mk: $(MODEL) Makefile
	$(GAPFORGE) compile $< -o network --prefix classifier --camera 324x244 --l2 380000 $(MODEL_OPTIONS)
	touch $@
