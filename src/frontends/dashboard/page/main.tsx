import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/layout.css';
import './styles/timeline.css';
import './styles/table.css';
import './styles/detail.css';
import './styles/answers.css';
import './styles/composer.css';
import './styles/dialog.css';
import { render } from 'preact';
import { sync } from './sync.js';
import { App } from './views/app.js';

sync();
render(<App />, document.body);
