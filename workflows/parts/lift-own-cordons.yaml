name: lift-own-cordons
description: Put back what a shutdown left for later, and lift its cordons even if it ran on another machine

steps:
  - id: settled
    name: Put back what earlier runs left for later
    settle: later
  - if: steps.settled.changed
    note: {fixed: What the shutdown had left for later is put back.}
  - id: lifted
    name: Lift the cordons that were left for later
    uncordon: {own: later}
  - if: steps.lifted.changed
    note: {fixed: 'Lifted the cordon of ${{ steps.lifted.outputs.uncordoned.join(", ") }}.'}
