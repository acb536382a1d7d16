"""From a video file or a folder of pictures to the five frames of each segment. Nothing here imports torch.

`videos` and `finding` locate a video by its id. `reader` gets its `timeline`, lets `sampling` choose the frames, and
has them decoded. A decoder may hang or crash on a bad file, so it runs in a process of its own: `process` starts
`pyav_child` or `decord_child`, and exchanges `messages` with its `child` side. In the PyAV process, `packets` lists a
file's packets, `file` decodes them, `folder` reads pictures, and `pictures` cuts them to the encoder's size.
`tracks` reads a file's captions and sound there.
"""
