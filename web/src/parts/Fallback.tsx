import { Component, type ReactNode } from "react";

/** Shows `to` in place of children that fail to render. */
export class Fallback extends Component<{ to: ReactNode; children: ReactNode }> {
  state = { failed: false };
  static getDerivedStateFromError = () => ({ failed: true });
  render = () => (this.state.failed ? this.props.to : this.props.children);
}
