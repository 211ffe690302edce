# A ball on a 60 cm beam, which a servo tilts ten times a second. A step earns 1 with the ball in
# the middle, falling to 0 at either end. The episode ends when the ball drops off.
world:
  kind: ball-beam
  senses_speed: false # false: it senses only the ball's position. true: its speed as well.
  tilt: 4.0           # Degrees, to the left or right.
  bias: 0.2           # Degrees by which level is not quite level.
  noise: 0.2          # Standard deviation of the noise on the position, in cm.

learner:
  name: auto          # A learner's own settings go beside its name.
