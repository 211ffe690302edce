# A body on wheels, dragged along by an arm of two servos with five positions each.
# The reward is the distance moved, in cm, as a wheel encoder measures it. The task never ends.
world:
  kind: crawler
  analog: false       # false: it senses each servo's position, 0 to 4. true: each joint's angle.
  angle_noise: 1.5    # Standard deviation of the noise on an analog angle, in degrees.
  reward_noise: 0.05  # Standard deviation of the encoder's noise, in cm.
  slip: 0.05          # The foot loses a share of each move: the size of a normal draw this wide.

learner:
  name: auto          # A learner's own settings go beside its name.
