"""What the tests share: a builder of TFLite files, random layers, and tflite-micro."""
